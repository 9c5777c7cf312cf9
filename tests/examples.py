"""Run the examples of the manual and the notebooks as a reader would."""

import ast
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).resolve().parents[1]


def run_python(source, origin, namespace):
    """As at a prompt, which prints each expression's value: a broken repr is an error too."""
    plt.switch_backend("agg")
    try:
        exec(compile(ast.Interactive(ast.parse(source).body), origin, "single"), namespace)
        for number in plt.get_fignums():
            plt.figure(number).draw_without_rendering()
    finally:
        plt.close("all")
