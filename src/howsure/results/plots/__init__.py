"""The plots that suit any quantity, and each analysis's own."""
