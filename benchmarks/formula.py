"""Writes a seeded sample of the ACE paper's Formula task, and holds the calculator for it.

    python benchmarks/formula.py DATA/formula DATA/formula-sample

As in the paper, the formula is stripped and only the question is kept.
"""

import ast
import json
import operator as op
import random
import sys
from pathlib import Path

import honed

SIZE = 40


@honed.tool(side_effects=False)
def calculate(expression: str) -> float:
    """Work out arithmetic, such as (120 - 80) / 80 * 100. Write a power as 1.05 ** 3."""
    steps = {ast.Add: op.add, ast.Sub: op.sub, ast.Mult: op.mul, ast.Div: op.truediv}
    steps[ast.Pow] = op.pow

    def value(node):
        match node:
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.BinOp(left, step, right) if type(step) in steps:
                return steps[type(step)](value(left), value(right))
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
        raise ValueError("use only numbers, brackets and + - * / **")

    return round(value(ast.parse(expression.replace("^", "**").strip(), mode="eval").body), 2)


def main(source, target):
    target.mkdir(parents=True, exist_ok=True)
    for split in ("train", "test"):
        rows = list(map(json.loads, (source / f"{split}.jsonl").read_text().splitlines()))
        with (target / f"{split}.jsonl").open("w") as file:
            for row in random.Random(0).sample(rows, SIZE):
                question = row["context"].partition("Question:")[2].removesuffix(". Answer:")
                task = {"question": question.strip(' "“”'), "answer": row["target"]}
                print(json.dumps(task), file=file)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
