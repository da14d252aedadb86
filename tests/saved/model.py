from formula_data import experiment, fitted


def small():
    return fitted(rows=experiment(seeds=3, each=2))


RESULTS = {"means": lambda: small().means("arch"), "effects": lambda: small().effects()}
