"""Equations as trees: read from text, evaluated, refitted and examined. No text is ever run as code."""

import ast
import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdml_assets.core.errors import UserError, unknown

MAX_LENGTH = 2000  # characters
MAX_DEPTH = 60
FUNCTIONS: dict[str, Callable[..., Any]] = {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "abs": np.abs}
OPERATIONS = FUNCTIONS | {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "square": np.square,
}
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}

Variables = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Operation:
    name: str
    arguments: tuple["Equation", ...]


Equation = Operation | float | str  # a leaf is a constant, or the name of a variable


def apply(name: str, *arguments: Equation) -> Operation:
    return Operation(name, arguments)


def parse(text: str, names: Collection[str]) -> Equation:
    """Arithmetic as in Python, where ^ is a power too."""

    def read(node: ast.expr, depth: int) -> Equation:
        if depth > MAX_DEPTH:
            raise UserError(f"The equation {text[:60]!r} is nested over {MAX_DEPTH} deep. Simplify it.")
        match node:
            case ast.Constant(value=int() | float() as value) if math.isfinite(value):
                return float(value)
            case ast.Name(id=name):
                if name not in names:
                    raise unknown(f"variable in {text[:60]!r}:", name, names)
                return name
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                inner = read(operand, depth + 1)
                return -inner if isinstance(inner, float) else apply("*", -1.0, inner)
            case ast.BinOp(op=ast.Pow(), left=left, right=ast.Constant(value=2)):
                return apply("square", read(left, depth + 1))
            case ast.BinOp(op=sign, left=left, right=right) if type(sign) in _SIGNS:
                return apply(_SIGNS[type(sign)], read(left, depth + 1), read(right, depth + 1))
            case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in FUNCTIONS:
                return apply(name, read(argument, depth + 1))
        raise SyntaxError

    if len(text) > MAX_LENGTH:
        raise UserError(f"An equation is longer than {MAX_LENGTH} characters. Shorten it.")
    try:
        return read(ast.parse(text.strip().replace("^", "**"), mode="eval").body, 0)
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        raise UserError(
            f"Cannot read the equation {text[:60]!r}. Write it with numbers, variables, + - * / ** "
            f"and {', '.join(FUNCTIONS)}."
        ) from error


def parts(equation: Equation) -> Iterator[Equation]:
    yield equation
    for argument in equation.arguments if isinstance(equation, Operation) else ():
        yield from parts(argument)


def complexity(equation: Equation) -> int:
    """The number of constants, variables, operators and functions, as written: x**2 has three."""
    return sum(1 + (isinstance(part, Operation) and part.name == "square") for part in parts(equation))


def constants(equation: Equation) -> list[float]:
    return [part for part in parts(equation) if isinstance(part, float)]


def substitute(equation: Equation, replace: Callable[[float | str], Equation]) -> Equation:
    """Replaces the leaves, in the order of `parts`."""
    if not isinstance(equation, Operation):
        return replace(equation)
    return apply(equation.name, *(substitute(argument, replace) for argument in equation.arguments))


def with_constants(equation: Equation, values: Collection[float]) -> Equation:
    remaining = iter(values)
    return substitute(equation, lambda leaf: leaf if isinstance(leaf, str) else float(next(remaining)))


def evaluate(equation: Equation, variables: Variables) -> np.ndarray:
    """One value a row: NaN or infinite where the equation has none."""

    def value(part: Equation) -> Any:
        if isinstance(part, Operation):
            return OPERATIONS[part.name](*map(value, part.arguments))
        return variables[part] if isinstance(part, str) else part

    with np.errstate(all="ignore"):
        return value(equation) + np.zeros(len(next(iter(variables.values()))))


@dataclass(frozen=True)
class Fitting:
    """Rows to fit, by least squares on the values or on their logarithms."""

    variables: Variables
    values: np.ndarray
    logarithmic: bool

    def residuals(self, equation: Equation) -> np.ndarray:
        """Scaled to be about one for a poor fit, and large but finite where the equation has no value."""
        predicted = evaluate(equation, self.variables)
        with np.errstate(all="ignore"):
            if self.logarithmic:
                residuals = np.log(np.maximum(predicted / self.values, 1e-12))
            else:
                residuals = (predicted - self.values) / (self.values.std() or 1.0)
        return np.clip(np.nan_to_num(residuals, nan=1e6), -1e6, 1e6)

    def error(self, equation: Equation) -> float:
        return float(np.mean(self.residuals(equation) ** 2))

    def refit(self, equation: Equation, starts: int = 1, steps: int = 30) -> Equation:
        """The best constants found from the given ones, and from `starts` − 1 scatterings of them."""
        from scipy.optimize import least_squares

        given = np.array(constants(equation))
        if not 0 < len(given) <= len(self.values):
            return equation
        size, random = np.where(given == 0, 1, given), np.random.default_rng(0)

        def residuals(factors: np.ndarray) -> np.ndarray:
            return self.residuals(with_constants(equation, size * factors))

        scatterings = [np.ones(len(given)), *random.lognormal(0, 0.7, (starts - 1, len(given)))]
        fits = [
            least_squares(residuals, given / size * one, x_scale="jac", max_nfev=steps, ftol=1e-6)
            for one in scatterings
        ]
        return with_constants(equation, size * min(fits, key=lambda fit: fit.cost).x)


def probes(variables: Variables, margin: float = 0.0, count: int = 20_000) -> dict[str, np.ndarray]:
    """The rows, and points that fill their box, each end of which is moved out by `margin` of itself."""
    rows = np.column_stack(list(variables.values()))
    low, high = rows.min(axis=0), rows.max(axis=0)
    low, high = low - margin * np.abs(low), high + margin * np.abs(high)
    corners = list(itertools.islice(itertools.product([0, 1], repeat=len(low)), count))
    scattered = np.clip(np.random.default_rng(0).uniform(-0.1, 1.1, (count, len(low))), 0, 1)  # some on faces
    points = np.vstack([rows, low + (high - low) * np.vstack([corners, scattered])])
    return dict(zip(variables, points.T, strict=True))


def is_negative(equation: Equation, points: Variables) -> bool:
    return bool((evaluate(equation, points) < 0).any())


def has_pole(equation: Equation, points: Variables) -> bool:
    """Whether it is infinite or undefined in the points' box. A divisor that changes sign has a zero."""

    def vanishes(part: Equation) -> bool:
        match part:
            case Operation("*", factors):
                return any(map(vanishes, factors))
            case Operation("/" | "**" | "square" | "sqrt" | "abs", (first, *_)):
                return vanishes(first)
        values = evaluate(part, points)
        return bool(values.min() <= 0 <= values.max())

    def diverges(part: Equation) -> bool:
        match part:
            case Operation("/", (_, argument)) | Operation("log", (argument,)):
                return vanishes(argument)
            case Operation("**", (base, exponent)):
                return evaluate(exponent, points).min() < 0 and vanishes(base)
        return False

    return not np.isfinite(evaluate(equation, points)).all() or any(map(diverges, parts(equation)))
