"""Apply the location and the edit of a parsed HGVS name to a sequence."""

from collections.abc import Callable
from typing import Any

from phenotree.core.errors import InputError
from phenotree.variants.annotation.transcript import Change, Strand, Transcript
from phenotree.variants.io.alleles import reverse_complement

#: Anything longer is a structural variant, which has no prediction.
MOST_BASES = 100_000
_UNCERTAIN = "does not state its place and its bases exactly, so it is no single allele"


def change_of(
    model: dict[str, Any], strand: Strand, place: Callable[[dict[str, Any]], int]
) -> Change:
    """`place` turns a parsed position into a stranded one. Errors continue "The name …"."""
    match model:
        case {
            "location": {
                "start": {"Single": {"Certain": start}},
                "end": {"Single": {"Certain": end}},
            },
            "edit": {"Certain": dict(edit)} | {"Uncertain": dict(edit)},
        }:
            first, last, ((kind, parts),) = place(start), place(end), edit.items()
        case _:
            raise InputError(_UNCERTAIN)
    if not 0 <= last - first < MOST_BASES:
        raise InputError(f"must span from 1 to {MOST_BASES:,} bases, in order")
    found = strand.bases(first, last - first + 1)
    if len(found) <= last - first or found.strip("ACGT"):
        raise InputError(f"lies where {strand.reference.path.name} has no sequence")
    stated = parts.get("reference") or parts.get("deleted")
    if kind in ("Deletion", "Duplication", "Inversion"):
        stated = parts["sequence"]
    if stated and (stated := "".join(stated)) != found:
        raise InputError(f"says {stated[:20]} where the reference has {found[:20]}")
    if (parts.get("length") or len(found)) != len(found):
        raise InputError(f"says {parts['length']} bases, but spans {len(found)}")
    match kind:
        case "Substitution":
            return Change(first, found, _literal({"Literal": parts["alternative"]}))
        case "Deletion":
            return Change(first, found, "")
        case "Duplication":
            return Change(last + 1, "", found)
        case "Insertion" if last == first + 1:
            return Change(last, "", _literal(parts["sequence"]))
        case "Insertion":
            raise InputError("inserts between two bases that are not neighbours")
        case "Delins":
            return Change(first, found, _literal(parts["sequence"]))
        case "Inversion":
            return Change(first, found, reverse_complement(found))
        case "Repeat" if not (parts["additional_counts"] or parts["trailing"]):
            return _repeat(strand, first, "".join(parts["sequence"] or found), parts["count"])
        case "Identity":
            raise InputError("states that nothing changes")
    raise InputError(_UNCERTAIN)


def place_on(transcript: Transcript, axis: str, position: dict[str, Any]) -> int:
    """Return the stranded position of a c. or n. position."""
    base, offset = position["base"], position["offset"] or 0
    first, last = (1, transcript.length)
    if axis == "c":
        first, last = transcript.coding_first, transcript.coding_last
    if position.get("utr3") or position.get("downstream"):
        along = last + base
    elif (along := first + base - (base > 0)) > last:
        raise InputError(f"lies beyond the transcript's last position, {axis}.{last - first + 1}")
    place = transcript.position(along)
    if offset:
        intron = abs(transcript.position(along + (1 if offset > 0 else -1)) - place) - 1
        if not intron:
            raise InputError(f"has an offset from {axis}.{base}, where no intron lies that way")
        if abs(offset) > intron:
            raise InputError(f"has an offset beyond its intron, of {intron:,} bases")
    return place + offset


def _repeat(strand: Strand, first: int, unit: str, count: Any) -> Change:
    """The count is that of all the copies in the new allele."""
    copies = 0
    while strand.bases(first + copies * len(unit), len(unit)) == unit:
        copies += 1
    if not copies:
        raise InputError(f"repeats {unit[:20]}, which the reference does not have there")
    return Change(first, unit * copies, _literal({"Repeat": {"base": unit, "count": count}}))


def _literal(inserted: Any) -> str:
    match inserted:
        case {"Literal": bases} if not "".join(bases).strip("ACGT"):
            return "".join(bases)
        case {"Complex": parts}:
            return "".join(map(_literal, parts))
        case {"Repeat": {"base": unit, "count": {"Exact": count}}} | {
            "SequenceRepeat": {"sequence": unit, "count": {"Exact": count}}
        } if count * len(unit) < MOST_BASES:
            return _literal({"Literal": unit}) * count
    raise InputError(_UNCERTAIN)
