import pytest
from studies.misfit import FAULTY, WELL_FITTING, alarms_of
from support import assert_rate_at_least

# Fits with Student-t or varying noise take longer, and are left to the study.
QUICK = [name for name in WELL_FITTING if "student" not in name and "varying" not in name]


def test_false_alarms_are_rare():
    quiet = [not found for name in QUICK for found in alarms_of(name, WELL_FITTING[name], 15)]
    assert_rate_at_least(quiet, 0.93)


@pytest.mark.parametrize("name", FAULTY)
def test_faults_are_caught(name):
    scenario, statistic = FAULTY[name]
    assert_rate_at_least([statistic in found for found in alarms_of(name, scenario, 12)], 0.9)
