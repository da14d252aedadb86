"""Calibration, recalibration, `ensemble` and `instances`."""

from dataclasses import replace

import numpy as np

from benchmarks.job import INTERVALS, Job, Peer, faster, linear, memory, package, sizes

MEMBERS = 10
ONE_STEP = "Both sides spend their time in the same few NumPy or SciPy operations."


def confidences(rng, n):
    confidence = rng.beta(6, 1.5, n)
    return {"correct": (rng.random(n) < confidence**1.6).astype(int), "confidence": confidence}


def drawn(figure):
    import matplotlib.pyplot as plt

    figure.canvas.draw()
    plt.close(figure)


def diagram_by_howsure(data):
    drawn((result := package().calibration(**data)).plot())
    return result


def diagram_by_relplot(data):
    import relplot

    diagram = relplot.prepare_rel_diagram(data["confidence"], data["correct"])
    drawn(relplot.plot_rel_diagram(diagram)[0])
    return {"confidence": [diagram["ce"], None, None]}


def error_by_relplot(data):
    import relplot

    found = relplot.prepare_rel_diagram(
        data["confidence"].values, data["correct"].values, plot_confidence_band=False
    )
    return {"confidence": [found["ce"], None, None]}


def forecasts(rng, n):
    mean, sd = rng.normal(5, 2, n), rng.gamma(6, 0.1, n)
    return {"y": rng.normal(mean, 1.3 * sd), "mean": mean, "sd": sd}


def toolbox_order(data):
    return [np.asarray(data[name]) for name in ("mean", "sd", "y")]


def all_by_toolbox(data):
    import uncertainty_toolbox as toolbox

    found = toolbox.get_all_metrics(*toolbox_order(data), verbose=False)
    return {"confidence": [found["scoring_rule"]["crps"], None, None]}


def four_by_toolbox(data):
    import uncertainty_toolbox as toolbox

    arrays = toolbox_order(data)
    toolbox.miscalibration_area(*arrays, vectorized=True)
    toolbox.sharpness(arrays[1])
    toolbox.nll_gaussian(*arrays)
    return {"confidence": [toolbox.crps_gaussian(*arrays), None, None]}


def logits(rng, n, count):
    true = rng.normal(0, 2, (n, count))
    return (true + rng.gumbel(size=true.shape)).argmax(axis=1), 1.7 * true


def temperature_by_howsure(data):
    return {
        "p": package().recalibrate.temperature(data[0], logits=data[1]).apply(logits=data[1])[0]
    }


def temperature_by_sklearn(data):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.frozen import FrozenEstimator

    class Logits(ClassifierMixin, BaseEstimator):
        def fit(self, x, _):
            self.classes_ = np.arange(x.shape[1])
            return self

        def decision_function(self, x):
            return x

        def predict(self, x):
            return x.argmax(axis=1)

    y, x = data
    model = CalibratedClassifierCV(FrozenEstimator(Logits().fit(x, y)), method="temperature")
    return {"p": model.fit(x, y).predict_proba(x)[0]}


def isotonic_by_howsure(data):
    fitted = package().recalibrate.isotonic(data["correct"], data["confidence"])
    return {"p": fitted.apply(data["confidence"]).mean()}


def isotonic_by_sklearn(data):
    from sklearn.isotonic import IsotonicRegression

    return {"p": IsotonicRegression().fit_transform(data["confidence"], data["correct"]).mean()}


def recalibrated(name, with_sd=True):
    """Fit, and give each item's 95% interval."""

    def run(data):
        arrays = [data["mean"], data["sd"]][: 1 + with_sd]
        found = getattr(package().recalibrate, name)(data["y"], *arrays).apply(*arrays)
        return {"width": float((found["upper"].values - found["lower"].values).mean())}

    return run


def scale_by_toolbox(data):
    from uncertainty_toolbox.recalibration import get_std_recalibrator

    return {"width": 3.92 * get_std_recalibrator(*toolbox_order(data))(data["sd"]).mean()}


def quantiles_by_toolbox(data):
    from uncertainty_toolbox.recalibration import get_quantile_recalibrator

    quantile = get_quantile_recalibrator(*toolbox_order(data))
    lower, upper = (quantile(data["mean"], data["sd"], q) for q in (0.025, 0.975))
    return {"width": (upper - lower).mean()}


def conformal_by_mapie(data):
    from mapie.regression import SplitConformalRegressor
    from sklearn.linear_model import LinearRegression

    x, identity = data["mean"][:, None], LinearRegression().fit([[0], [1]], [0, 1])
    model = SplitConformalRegressor(identity, confidence_level=0.95).conformalize(x, data["y"])
    return {"width": np.diff(model.predict_interval(x)[1], axis=1).mean()}


def members(rng, count, n):
    return rng.normal(rng.normal(0, 3, n), 0.7, (count, n)), rng.gamma(8, 0.1, (count, n))


def ensemble_by_howsure(data):
    found = package().ensemble(*data)
    return {name: found[name].values[:20] for name in ("total_sd", "lower", "upper")}


def ensemble_by_scipy(data):
    from scipy import special
    from scipy.optimize.elementwise import find_root

    mean, sd = data
    centre, total = mean.mean(axis=0), np.sqrt(mean.var(axis=0) + (sd**2).mean(axis=0))

    def excess(x, item, share):
        return special.ndtr((x - mean[:, item]) / sd[:, item]).mean(axis=0) - share

    found = {"total_sd": total[:20]}
    for name, share in (("lower", 0.025), ("upper", 0.975)):
        bracket, items = (centre - 7 * total, centre + 7 * total), np.arange(len(total))
        root = find_root(excess, bracket, args=(items, share), tolerances={"xrtol": 1e-8})
        found[name] = root.x[:20]
    return found


def label_images(rng, side, count):
    from segmentations import ball_labels, scattered_balls

    return [
        ball_labels((side, side), centres, radii, rng.permutation(len(radii)) + 1)
        for centres, radii in scattered_balls(rng, side, count, MEMBERS)
    ]


def pixel_by_howsure(images):
    return {"found": len(package().instances(images).table())}


def dense_outputs(rng, side, count):
    """Each member's probabilities and 32 ray distances, at every second pixel."""
    from segmentations import ball_predictions, directions, scattered_balls

    found = [
        ball_predictions((side // 2,) * 2, *balls, directions(32, 2))
        for balls in scattered_balls(rng, side // 2, count, MEMBERS)
    ]
    return [one[0] for one in found], [2 * one[1] for one in found]


def radial_by_howsure(data):
    return {"found": len(package().instances(probabilities=data[0], distances=data[1], grid=2))}


def radial_by_stardist(data):
    import stardist

    probabilities, lengths = (sum(arrays) / MEMBERS for arrays in data)
    options = {"grid": (2, 2), "prob_thresh": 0.5, "nms_thresh": 0.4, "b": 0}
    points, scores, rays = stardist.non_maximum_suppression(lengths, probabilities, **options)
    shape = tuple(2 * side for side in probabilities.shape)
    return {"found": stardist.polygons_to_label(rays, points, shape, prob=scores).max()}


ITEMS = sizes(400, 12_000, 120_000)
# Its error is smoothed, and howsure's is binned.
RELPLOT = Peer("relplot", "calibration", diagram_by_relplot, tolerance=0.5, once=True)
DIAGRAM = Job(
    "calibration: with its diagram",
    "predictions",
    ITEMS,
    confidences,
    diagram_by_howsure,
    [RELPLOT],
    pick=("ece", None),
    limit="A first call imports ArviZ and Matplotlib.",
)
TOOLBOX = Peer("uncertainty-toolbox", "calibration", four_by_toolbox, lacks=INTERVALS)
FORECASTS = Job(
    "regression_calibration",
    "predictions",
    ITEMS,
    forecasts,
    lambda data: package().regression_calibration(**data),
    [TOOLBOX],
    pick=("crps", None),
)
PIXEL = Job(
    "instances: label images",
    "side × instances",
    [(200, 20), (640, 300), (2024, 3000)],
    label_images,
    pixel_by_howsure,
)


def recalibrator(name, make, ours, peer, sizes=ITEMS, unit="predictions"):
    return Job(f"recalibrate.{name}", unit, sizes, make, ours, [peer], limit=ONE_STEP)


JOBS = [
    DIAGRAM,
    DIAGRAM.command(
        "calibration data.csv --correct correct --confidence confidence",
        peers=[replace(RELPLOT, run=error_by_relplot)],
    ),
    DIAGRAM.target("a diagram of 50,000", (50_000,), faster("relplot", 5)),
    FORECASTS,
    FORECASTS.command("regression-calibration data.csv --y y --mean mean --sd sd"),
    FORECASTS.target(
        "100,000 predictions",
        (100_000,),
        faster("the toolbox's `get_all_metrics`", 20, "call"),
        peers=[Peer("the toolbox's `get_all_metrics`", "calibration", all_by_toolbox)],
        once=True,
    ),
    recalibrator(
        "temperature",
        logits,
        temperature_by_howsure,
        Peer("scikit-learn", "scipy", temperature_by_sklearn),
        [(400, 4), (12_000, 20), (120_000, 20)],
        "predictions × classes",
    ),
    recalibrator(
        "isotonic",
        confidences,
        isotonic_by_howsure,
        Peer("scikit-learn", "scipy", isotonic_by_sklearn),
    ),
    recalibrator(
        "sd_scale",
        forecasts,
        recalibrated("sd_scale"),
        Peer(TOOLBOX.name, "calibration", scale_by_toolbox, tolerance=0.1, once=True),
    ),
    recalibrator(
        "isotonic_quantiles",
        forecasts,
        recalibrated("isotonic_quantiles"),
        Peer(TOOLBOX.name, "calibration", quantiles_by_toolbox, tolerance=0.1),
    ),
    recalibrator(
        "conformal",
        forecasts,
        recalibrated("conformal", with_sd=False),
        Peer("MAPIE", "sklearn-tools", conformal_by_mapie),
    ),
    Job(
        "ensemble",
        "members × items",
        [(4, 300), (7, 12_000), (7, 120_000)],
        members,
        ensemble_by_howsure,
        [Peer("SciPy", "scipy", ensemble_by_scipy)],
        limit="The result is an xarray Dataset, whose import brings pandas.",
    ),
    PIXEL,
    Job(
        "instances: StarDist's outputs",
        "side × instances",
        [(160, 12), (400, 90), (1264, 900)],
        dense_outputs,
        radial_by_howsure,
        [Peer("StarDist", "stardist", radial_by_stardist, lacks="the certainties")],
    ),
    PIXEL.target(
        "10 members of 2,048² pixels",
        None,
        memory(1000),
        linear(4),
        sizes=[(1024, 500), (2048, 2000)],
        once=True,
        limit="The sparse products that match instances cost more for each pixel on large images.",
    ),
]
