"""Trains each cost model on the shipped dataset, chooses one on the validation tasks, and scores them all."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import mean
from typing import Any

from bench import BUILD, ROOT
from bench.common.markdown import print_table

MODELS = {
    "xgboost": "XGBoost, MSE",
    "mlp-mse": "MLP, MSE",
    "mlp-rank": "MLP, LambdaRank",
    "mlp-both": "MLP, both losses",
    "mlp-time": "MLPs that correct cycles",
    "lstm": "LSTM, MSE",
}
BASELINES = {
    "analytic": "Count of cycles",
    "random": "Random choice",
    "ceiling": "The ceiling that noise sets",
}
HELD_OUT = "held-out-"
SHARES = (0.0625, 0.125, 0.25, 0.5)

Scores = dict[str, Any]


def dataset(*arguments: object) -> Scores:
    command = [sys.executable, "-m", "loopwright", "dataset", *map(str, arguments), "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit(done.returncode)
    return dict(json.loads(done.stdout))


def trained(arguments: argparse.Namespace, model: str, share: float = 1) -> Scores:
    file = arguments.folder / f"{model}-{share}.{'json' if model == 'xgboost' else 'onnx'}"
    receipt = file.with_suffix(".size")
    if not (arguments.resume and receipt.exists()):
        receipt.write_text(json.dumps(dataset("train", "--model", model, "--share", share, "-o", file)))
    size = json.loads(receipt.read_text())
    validation = dataset("eval", "--cost-model", file, "--validation")
    return dataset("eval", "--cost-model", file) | {"file": file, "size": size, "validation": validation}


def top(scores: Scores) -> str:
    return f"{scores['top1']:.3f} / {scores['top5']:.3f}"


def print_scores(results: dict[str, Scores], chosen: Scores) -> None:
    rankings = {MODELS[model]: scores for model, scores in results.items()}
    baselines = {title: chosen["baselines"][name] for name, title in BASELINES.items()}
    for title, are_kernels in (("networks", False), ("kernels", True)):
        names = [name for name in chosen["networks"] if name.startswith(HELD_OUT) == are_kernels]
        rows = []
        for ranking, scores in (rankings | baselines).items():
            each = [scores["networks"][name] for name in names]
            means = {key: mean(one[key] for one in each) for key in ("top1", "top5")}
            rows.append([ranking, *map(top, each), top(means)])
        heads = ["Ranking", *(name.removeprefix(HELD_OUT) for name in names), "Mean"]
        print_table(f"Top-1 / top-5 on the held-out {title}", heads, rows)

    rows = [
        [
            name,
            top(scores["validation"]),
            top(scores),
            f"{scores['pairwise_accuracy']:.3f}",
        ]
        for name, scores in rankings.items()
    ]
    heads = [
        "Model",
        "Validation top-1 / top-5",
        "Held-out top-1 / top-5",
        "Pairs in order",
    ]
    print_table("Means over the tasks", heads, rows)
    picks = [scores["over_default"] for scores in chosen["networks"].values()]
    noise = chosen["noise"]
    print(
        f"\nThe chosen model's first picks run at {min(picks):.2f} to {max(picks):.2f} times"
        " the default schedules' speed."
        f"\nA first timing is {noise['first_timing']:.1%} from the later two in the median."
        f" Those two differ by {noise['retiming']:.1%}."
    )


def print_curve(curve: list[Scores], chart: Path | None) -> None:
    rows = [[str(point["size"]["tasks"]), str(point["size"]["programs"]), top(point)] for point in curve]
    print_table(
        "Score against the size of the dataset", ["Tasks", "Programs", "Held-out top-1 / top-5"], rows
    )
    if chart is None:
        return
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    programs = [point["size"]["programs"] for point in curve]
    for metric, label in (("top5", "Top-5"), ("top1", "Top-1")):
        axes.semilogx(programs, [point[metric] for point in curve], "o-", label=label)
    axes.set(xlabel="Programs trained on", ylabel="Score on the held-out tasks")
    axes.legend()
    figure.savefig(chart, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.cost_model", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--shares", nargs="*", type=float, default=SHARES, help="of the data, for the curve")
    parser.add_argument("--chart", type=Path, help="an SVG file for the curve")
    parser.add_argument("--resume", action="store_true", help="keep the models that are trained already")
    parser.add_argument("--ship", action="store_true", help="put the chosen model in data/")
    parser.add_argument("--folder", type=Path, default=BUILD / "cost-models", help="for the trained models")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)

    results = {model: trained(arguments, model) for model in arguments.models}
    best = max(results, key=lambda model: results[model]["validation"]["top1"])
    print(f"Chosen on the validation tasks: {MODELS[best]}")
    if arguments.ship:
        for earlier in (ROOT / "data").glob("cost-model.*"):
            earlier.unlink()
        shutil.copy(results[best]["file"], ROOT / "data" / f"cost-model{results[best]['file'].suffix}")
    print_scores(results, results[best])
    curve = [trained(arguments, best, share) for share in arguments.shares]
    print_curve([*curve, results[best]], arguments.chart)


if __name__ == "__main__":
    main()
