"""Equations written out, as text that `parse` reads back and as LaTeX."""

from mdml_assets.learning.equations.trees import Equation, Operation, constants, with_constants

DIGITS = 6
SUM, PRODUCT, POWER, ATOM = range(4)
_BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "**": POWER, "square": POWER}


def rounded(equation: Equation) -> Equation:
    """With its constants as they are written, so that a score belongs to the equation that a reader sees."""
    return with_constants(equation, [float(f"{value:.{DIGITS}g}") for value in constants(equation)])


def _binding(equation: Equation) -> int:
    if isinstance(equation, Operation):
        return _BINDING.get(equation.name, ATOM)
    return PRODUCT if isinstance(equation, float) and str(equation).startswith("-") else ATOM


def _tidy(equation: Equation) -> Equation:
    """a + -2 * b as a - 2 * b."""
    match equation:
        case Operation("+" | "-" as sign, (left, right)) if (positive := _without_minus(right)) is not None:
            return Operation("-" if sign == "+" else "+", (left, positive))
    return equation


def _without_minus(equation: Equation) -> Equation | None:
    match equation:
        case float() if equation < 0:
            return -equation
        case Operation("*" | "/" as sign, (left, right)) if (positive := _without_minus(left)) is not None:
            return Operation(sign, (positive, right))
    return None


def as_text(equation: Equation) -> str:
    def inside(part: Equation, least: int) -> str:
        return as_text(part) if _binding(part) >= least else f"({as_text(part)})"

    match _tidy(equation):
        case Operation("square", (base,)):
            return f"{inside(base, ATOM)}**2"
        case Operation("**", (base, exponent)):
            return f"{inside(base, ATOM)}**{inside(exponent, ATOM)}"
        case Operation(sign, (left, right)):
            return f"{inside(left, _BINDING[sign])} {sign} {inside(right, _BINDING[sign] + (sign != '+'))}"
        case Operation(name, (argument,)):
            return f"{name}({as_text(argument)})"
    return equation if isinstance(equation, str) else f"{equation:.{DIGITS}g}"


def as_latex(equation: Equation) -> str:
    def inside(part: Equation, least: int) -> str:
        text = as_latex(part)
        bare = _binding(part) >= least and not (least == ATOM and r"\times" in text)
        return text if bare else rf"\left({text}\right)"

    match _tidy(equation):
        case Operation("/", (top, bottom)):
            return rf"\frac{{{as_latex(top)}}}{{{as_latex(bottom)}}}"
        case Operation("*", (left, right)):
            return (
                rf"{inside(left, PRODUCT)} \cdot {inside(right, POWER if _without_minus(right) else PRODUCT)}"
            )
        case Operation("square", (base,)):
            return f"{{{inside(base, ATOM)}}}^{{2}}"
        case Operation("**", (base, exponent)):
            return f"{{{inside(base, ATOM)}}}^{{{as_latex(exponent)}}}"
        case Operation(sign, (left, right)):
            return f"{as_latex(left)} {sign} {inside(right, PRODUCT if sign == '-' else SUM)}"
        case Operation("sqrt", (argument,)):
            return rf"\sqrt{{{as_latex(argument)}}}"
        case Operation("abs", (argument,)):
            return rf"\left|{as_latex(argument)}\right|"
        case Operation(name, (argument,)):
            return rf"\{'ln' if name == 'log' else name}\left({as_latex(argument)}\right)"
    if isinstance(equation, str):
        return equation if len(equation) == 1 else r"\mathrm{" + equation.replace("_", r"\_") + "}"
    mantissa, _, exponent = as_text(equation).partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa
