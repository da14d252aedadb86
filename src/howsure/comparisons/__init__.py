"""From a posterior and its estimates to differences, bands, ranks and verdicts."""
