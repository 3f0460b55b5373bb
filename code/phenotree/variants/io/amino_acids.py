"""The amino acids: their codons, names and properties."""

from itertools import product

import numpy as np
import pandas as pd

# Composition, polarity and volume are from Grantham 1974 (Science 185:862), and hydropathy from
# Kyte and Doolittle 1982 (J Mol Biol 157:105).
PROPERTIES = pd.DataFrame(
    [
        ("A", "Ala", 0.00, 8.1, 31.0, 1.8, 0),
        ("R", "Arg", 0.65, 10.5, 124.0, -4.5, 1),
        ("N", "Asn", 1.33, 11.6, 56.0, -3.5, 0),
        ("D", "Asp", 1.38, 13.0, 54.0, -3.5, -1),
        ("C", "Cys", 2.75, 5.5, 55.0, 2.5, 0),
        ("Q", "Gln", 0.89, 10.5, 85.0, -3.5, 0),
        ("E", "Glu", 0.92, 12.3, 83.0, -3.5, -1),
        ("G", "Gly", 0.74, 9.0, 3.0, -0.4, 0),
        ("H", "His", 0.58, 10.4, 96.0, -3.2, 0),
        ("I", "Ile", 0.00, 5.2, 111.0, 4.5, 0),
        ("L", "Leu", 0.00, 4.9, 111.0, 3.8, 0),
        ("K", "Lys", 0.33, 11.3, 119.0, -3.9, 1),
        ("M", "Met", 0.00, 5.7, 105.0, 1.9, 0),
        ("F", "Phe", 0.00, 5.2, 132.0, 2.8, 0),
        ("P", "Pro", 0.39, 8.0, 32.5, -1.6, 0),
        ("S", "Ser", 1.42, 9.2, 32.0, -0.8, 0),
        ("T", "Thr", 0.71, 8.6, 61.0, -0.7, 0),
        ("W", "Trp", 0.13, 5.4, 170.0, -0.9, 0),
        ("Y", "Tyr", 0.20, 6.2, 136.0, -1.3, 0),
        ("V", "Val", 0.00, 5.9, 84.0, 4.2, 0),
    ],
    columns=["letter", "name", "composition", "polarity", "volume", "hydropathy", "charge"],
).set_index("letter")
LETTERS = {name: letter for letter, name in PROPERTIES["name"].items()} | {"Ter": "*", "*": "*"}
NAMES = dict(PROPERTIES["name"]) | {"*": "Ter", "U": "Sec", "X": "Xaa"}
_RESIDUES = "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"
#: NCBI's genetic codes 1 and 2.
STANDARD_CODE = dict(zip(map("".join, product("ACGT", repeat=3)), _RESIDUES, strict=True))
MITOCHONDRIAL_CODE = STANDARD_CODE | {"TGA": "W", "ATA": "M", "AGA": "*", "AGG": "*"}


def _substitutions() -> pd.DataFrame:
    pairs = pd.MultiIndex.from_product([PROPERTIES.index, PROPERTIES.index])
    old, new = (
        PROPERTIES.drop(columns="name").loc[pairs.get_level_values(side)].set_axis(pairs)
        for side in (0, 1)
    )
    change = new - old
    weights = {"composition": 1.833, "polarity": 0.1018, "volume": 0.000399}
    grantham = 50.723 * np.sqrt(sum(weight * change[name] ** 2 for name, weight in weights.items()))
    shown = ["polarity", "volume", "hydropathy"]
    parts = [
        old[["composition", *shown]].add_prefix("aa_ref_"),
        new[["composition", *shown]].add_prefix("aa_alt_"),
        change[[*shown, "charge"]].add_prefix("aa_change_"),
    ]
    table = pd.concat(parts, axis=1).assign(
        aa_grantham=grantham, aa_to_proline=pairs.get_level_values(1) == "P"
    )
    return table.astype("float32").reset_index(drop=True)


#: Row 20·i + j describes a change from the i-th amino acid to the j-th.
SUBSTITUTIONS = _substitutions()
