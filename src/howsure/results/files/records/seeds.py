"""The records of `seeds`."""

RECORDS = {
    "seeds model": "models.seeds.model.SeedModel",
    "seeds prior": "models.seeds.priors.PriorChoices",
    "seed study": "frequentist.seeds.study.Study",
    "seed estimates": "frequentist.seeds.intervals.SeedEstimates",
    "runs": "data.seed_runs.Runs",
    "axis of runs": "data.seed_runs.Axis",
}
