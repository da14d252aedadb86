"""What a difference between two things prints."""

from howsure.results.answer import Answer
from howsure.results.digits import chance, level_text, margin_text
from howsure.results.display import digits_for, estimate_text, interval_table, score_name
from howsure.results.document import Block, Description


def describe_difference(result: Answer, basis: str, random: str, subject: str = "") -> Description:
    """The verdict, intervals and probabilities of a difference. `basis` says how it was found."""
    quantity, contrast = result.quantity(), result.contrast
    assert contrast is not None
    a, b = contrast.a, contrast.b
    odds = result.probabilities()
    unadjusted = " (unadjusted)" if quantity.simultaneous else ""
    blocks: list[Block] = [
        f"{a} \N{MINUS SIGN} {b}, {basis} ({result.better} is better)",
        interval_table(result, quantity, f"difference {estimate_text(result, quantity)}"),
        f"P({a} > {b}): {chance(result.probability(above=0))}{unadjusted}.",
    ]
    if contrast.rope:
        margin = margin_text(contrast.rope, quantity.percent)
        blocks.append(
            f"With differences up to {margin} counted as equal, {a} is better "
            f"{chance(odds['better'])}, practically equal {chance(odds['equivalent'])}, "
            f"worse {chance(odds['worse'])}{unadjusted}."
        )
    judged = contrast.deciding(quantity, result.level)
    span = f"{level_text(result.level)} {judged.kind}: {digits_for(result, quantity).span(judged)}"
    conclusion = (
        f"On {subject or score_name(result)}, {verdict_sentence(result)}. "
        f"The difference is {estimate_text(result, quantity)} ({span})."
    )
    return Description(conclusion, blocks, random)


def verdict_sentence(result: Answer) -> str:
    """The verdict of a difference in words, without a capital or a full stop."""
    contrast = result.contrast
    assert contrast is not None
    a, b, margin = contrast.a, contrast.b, margin_text(contrast.rope, result.quantity().percent)
    beyond = f" by more than {margin}" if contrast.rope else ""
    sentence = {
        "better": f"{a} is better than {b}{beyond}",
        "worse": f"{a} is worse than {b}{beyond}",
        "equivalent": f"{a} and {b} are practically equal, within {margin}",
        "unclear": f"these data can't tell whether {a} and {b} differ{beyond}"
        if contrast.rope
        else f"these data can't tell whether {a} or {b} is better",
    }[result.verdict]
    if result.quantity().simultaneous and contrast.has_baseline:
        sentence += f", allowing for {contrast.candidates - 1:,} comparisons with the baseline"
    elif result.quantity().simultaneous:
        sentence += f", allowing for all comparisons among {contrast.candidates:,}"
    return sentence + ", as far as they finished" * bool(result.dropped)
