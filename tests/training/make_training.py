"""Make the files in this folder again, by running each tool offline on a toy task.

    python make_training.py sklearn        # these are from scikit-learn 1.10.0
    python make_training.py optuna         # Optuna 5.1.0
    python make_training.py lightning      # Lightning 2.6.6
    python make_training.py transformers   # Transformers 5.27.1, with accelerate
    python make_training.py tensorboard    # TensorBoard 2.22.0
    python make_training.py sb3            # Stable-Baselines3 2.9.2
    python make_training.py wandb          # wandb 0.32.0

Weights and binary logs are not kept. Three things cannot be made offline:

- TensorBoard's page names a download in the browser. The content here is from its server's scalars
  plugin, and the name follows the page's script.
- W&B's `run.history()` asks its server. The rows here are those that an offline run stored for
  upload, saved as pandas saves that frame.
- W&B's export of a chart is made by its web page. The tests have one that is typed in its layout.
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd

HERE = Path(__file__).resolve().parent
OFFLINE = {"HF_HUB_OFFLINE": "1", "WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
KEPT = (".csv", ".json", ".npz", ".yaml")


def toy_rows():
    import torch

    x = torch.randn(16, 2, generator=torch.Generator().manual_seed(0))
    return [{"x": row, "labels": (row.sum() > 0).long()} for row in x]


def make_sklearn():
    from sklearn.datasets import load_iris
    from sklearn.model_selection import GridSearchCV
    from sklearn.tree import DecisionTreeClassifier

    grid = {"max_depth": [1, 2, None], "criterion": ["gini", "entropy"]}
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, cv=5)
    search.fit(*load_iris(return_X_y=True))
    pd.DataFrame(search.cv_results_).to_csv("cv_results.csv")


def make_optuna():
    import optuna

    def objective(trial):
        trial.suggest_float("lr", 1e-4, 1e-1, log=True)
        trial.suggest_categorical("optimizer", ["adam", "sgd"])
        if trial.number in (2, 5):
            trial.report(0.25, step=0)
            raise optuna.TrialPruned
        if trial.number == 3:
            raise ArithmeticError
        return (90 + trial.number) / 100

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=8, catch=[ArithmeticError])
    study.trials_dataframe().to_csv("trials.csv")


def make_lightning():
    import lightning
    import torch
    from lightning.pytorch.loggers import CSVLogger

    class Toy(lightning.LightningModule):
        def __init__(self, lr, seed, layers, schedule):
            super().__init__()
            self.save_hyperparameters()
            self.layer = torch.nn.Linear(*layers)

        def training_step(self, batch):
            loss = torch.nn.functional.cross_entropy(self.layer(batch["x"]), batch["labels"])
            self.log("train_loss", loss)
            return loss

        def validation_step(self, batch):
            right = self.layer(batch["x"]).argmax(1) == batch["labels"]
            self.log("val_acc", right.float().mean(), batch_size=8)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), self.hparams.lr)

    loader = torch.utils.data.DataLoader(toy_rows(), batch_size=8)
    for lr, seed in [(0.5, 0), (0.5, 1), (0.05, 0)]:
        lightning.seed_everything(seed)
        trainer = lightning.Trainer(
            max_epochs=2, logger=CSVLogger("."), log_every_n_steps=1, enable_checkpointing=False
        )
        trainer.fit(Toy(lr, seed, (2, 2), {"name": "constant", "warmup": None}), loader, loader)


def make_transformers():
    import torch
    import transformers

    class Toy(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(2, 2)

        def forward(self, x, labels):
            logits = self.layer(x)
            return {"loss": torch.nn.functional.cross_entropy(logits, labels), "logits": logits}

    def accuracy(output):
        return {"accuracy": (output.predictions.argmax(1) == output.label_ids).mean()}

    for seed in range(3):
        arguments = transformers.TrainingArguments(
            f"seed{seed}",
            seed=seed,
            num_train_epochs=2,
            learning_rate=0.3,
            eval_strategy="epoch",
            save_strategy="epoch",
            logging_strategy="epoch",
            report_to=[],
            use_cpu=True,
        )
        rows = toy_rows()
        trainer = transformers.Trainer(
            model_init=lambda: Toy(),
            args=arguments,
            train_dataset=rows,
            eval_dataset=rows,
            compute_metrics=accuracy,
        )
        trainer.train()
        # Seed 2 leaves only checkpoints. The others end as the tool's example scripts do, but
        # are evaluated on other rows.
        if seed < 2:
            trainer.save_metrics("eval", trainer.evaluate(rows[:5]))
            trainer.save_state()


def make_tensorboard():
    from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
    from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
    from tensorboard.context import RequestContext
    from tensorboard.plugins.base_plugin import TBContext
    from tensorboard.plugins.scalar.scalars_plugin import OutputFormat, ScalarsPlugin
    from torch.utils.tensorboard import SummaryWriter

    for seed in range(3):
        with SummaryWriter(f"events/seed{seed}") as writer:
            for step in (1, 2, 3):
                writer.add_scalar("val/acc", step / 4 + seed / 16, 100 * step)
    events = EventMultiplexer().AddRunsFromDirectory("events").Reload()
    plugin = ScalarsPlugin(TBContext(data_provider=MultiplexerDataProvider(events, "events")))
    for run in events.Runs():
        text, _ = plugin.scalars_impl(RequestContext(), "val/acc", run, "", OutputFormat.CSV)
        # A browser writes the slash of a tag as an underscore.
        Path(f"run-{run}-tag-val_acc.csv").write_bytes(text.encode())


def make_sb3():
    import gymnasium
    from stable_baselines3 import A2C
    from stable_baselines3.common.callbacks import EvalCallback
    from stable_baselines3.common.logger import configure
    from stable_baselines3.common.monitor import Monitor

    for seed in range(2):
        Path(folder := f"seed{seed}").mkdir()
        agent = A2C("MlpPolicy", Monitor(gymnasium.make("CartPole-v1"), folder), seed=seed)
        agent.set_logger(configure(folder, ["csv"]))
        trial = Monitor(gymnasium.make("CartPole-v1"))
        trial.reset(seed=seed)
        callback = EvalCallback(trial, n_eval_episodes=3, eval_freq=50, log_path=folder)
        agent.learn(100, callback=callback, log_interval=10)


def make_wandb():
    import wandb
    from wandb.proto.wandb_internal_pb2 import Record

    for seed in range(2):
        with tempfile.TemporaryDirectory() as folder:
            with wandb.init(dir=folder, config={"seed": seed}) as run:
                for epoch in (1, 2, 3):
                    run.log({"train/loss": 1 / 2**epoch})
                    run.log({"epoch": epoch, "val/acc": epoch / 4 + seed / 16})
            stored = next(Path(folder).glob("wandb/offline-run-*/*.wandb")).read_bytes()
        # After a header of 7 bytes, each record has a checksum (4), a length (2) and a type (1).
        rows, place = [], 7
        while place < len(stored):
            end = place + 7 + int.from_bytes(stored[place + 4 : place + 6], "little")
            items = Record.FromString(stored[place + 7 : end]).history.item
            rows.append({i.key or ".".join(i.nested_key): json.loads(i.value_json) for i in items})
            place = end
        pd.DataFrame(filter(None, rows)).to_csv(f"seed{seed}.csv")


if __name__ == "__main__":
    os.environ.update(OFFLINE)
    tool = sys.argv[1]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        globals()[f"make_{tool}"]()
        shutil.rmtree(HERE / tool, ignore_errors=True)
        for file in Path().rglob("*"):
            if file.suffix in KEPT:
                (HERE / tool / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, HERE / tool / file)
