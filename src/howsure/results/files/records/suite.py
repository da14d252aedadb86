"""The records of task suites."""

RECORDS = {
    "suite bootstrap": "models.suite.SuiteBootstrap",
    "suite runs": "data.task_runs.SuiteRuns",
    "task runs": "data.task_runs.TaskRuns",
    "task differences model": "models.task_differences.TaskDifferences",
    "task gaps": "frequentist.new_task.TaskGaps",
}
