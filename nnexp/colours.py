"""Okabe and Ito's palette, whose colours stay apart for colour-blind readers."""

BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, GREY = "#CC79A7", "#56B4E9", "#F0E442", "#666666"

DISTINCT = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, GREY, YELLOW)
TRAIN, VAL = BLUE, VERMILION
VERDICTS = {
    "underfit": SKY,
    "good": GREEN,
    "overfit": ORANGE,
    "diverged": PURPLE,
    "inconclusive": GREY,
}


def run_colours(n_runs: int) -> list[str]:
    """Beyond the palette, a ramp from blue to orange in the sweep's order."""
    if n_runs <= len(DISTINCT):
        return list(DISTINCT[:n_runs])
    ends = list(
        zip(bytes.fromhex("08306B"), bytes.fromhex("56B4E9"), bytes.fromhex("F5A300"), strict=True)
    )

    def shade(t: float) -> str:
        # A quadratic Bézier curve, through each of red, green and blue.
        return (
            "#"
            + bytes(
                round((1 - t) ** 2 * a + 2 * t * (1 - t) * b + t**2 * c) for a, b, c in ends
            ).hex()
        )

    return [shade(at / (n_runs - 1)) for at in range(n_runs)]
