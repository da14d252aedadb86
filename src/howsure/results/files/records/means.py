RECORDS = {
    "dirichlet means model": "models.means.dirichlet.DirichletMeans",
    "student means model": "models.means.student.StudentMeans",
    "difference model": "models.difference.Difference",
    "paired means model": "models.difference.PairedMeans",
    "paired outcomes model": "models.paired.PairedOutcomes",
    "cluster correlation model": "models.clustered_binomial.ClusterCorrelation",
}
