"""The features of a variant."""

import pytest

from phenotree.variants import feature_table, read_variants
from phenotree.variants.io.amino_acids import PROPERTIES, SUBSTITUTIONS
from phenotree.variants.model.features import collinear_pairs, features_of

pytestmark = pytest.mark.xdist_group("variants")


def test_grantham_distances_match_the_published_table():
    letters = list(PROPERTIES.index)
    for (old, new), distance in {"LI": 5, "CW": 215, "KR": 26, "DG": 94, "LQ": 113}.items():
        row = SUBSTITUTIONS.iloc[20 * letters.index(old) + letters.index(new)]
        assert row["aa_grantham"] == pytest.approx(distance, abs=1)


def test_the_feature_preset_leaves_out_metapredictors(real_data):
    table = read_variants(real_data("variants/labelled/derived_clinvar_x_dbnsfp.grch37.tsv.gz"))
    kept, everything = set(feature_table(table)), set(feature_table(table, metapredictors=True))
    assert {"gene", "label", "SIFT_converted_rankscore", "aa_grantham"} <= kept
    assert {"MetaSVM_rankscore", "M-CAP_rankscore", "cadd_phred"} <= everything - kept
    assert "stars" not in everything


def test_collinear_features_are_found(variants):
    pairs = collinear_pairs(features_of(variants, "sequence")[["loeuf", "pli", "phylop"]])
    assert pairs.to_numpy().tolist() == [["loeuf", "pli", pytest.approx(-1)]]
