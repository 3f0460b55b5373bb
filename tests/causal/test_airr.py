import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree.causal import Repertoires, Signal, implant, read_airr, write_airr
from phenotree.causal.airr.motifs import imgt_index
from phenotree.causal.airr.rearrangements import REQUIRED

AIRR = "junction_aa\tproductive\tv_call\nCASSLF\tT\tTRBV1\nCAS*F\tF\tTRBV2\nCATTYF\tT\tTRBV3\n"


@pytest.fixture(scope="module")
def naive():
    return pt.causal.naive_repertoires(100, 500)


def test_junctions_are_distributed_as_righors_own(naive):
    """righor's counts are of as many draws, and come from scripts/export_trb_model.py."""
    theirs = json.loads((Path(__file__).parents[1] / "stored/causal/righor.json").read_bytes())
    drawn = {
        "length": naive.junctions.str.len(),
        "v_gene": pd.Series(naive.v_call),
        "left_pair": naive.junctions.str[4:6],
        "right_pair": naive.junctions.str[-6:-4],
    }
    for name, values in drawn.items():
        ours, peers = values.astype("str").value_counts(), pd.Series(theirs[name])
        assert ours.sum() == peers.sum()
        chi2 = ours.sub(peers, fill_value=0) ** 2 / ours.add(peers, fill_value=0)
        assert chi2.sum() < len(chi2) + 5 * np.sqrt(2 * len(chi2))


@pytest.mark.parametrize(
    "numbering",
    [
        "104 105 106 107 108 109 114 115 116 117 118",
        "104 105 106 107 108 109 113 114 115 116 117 118",
        "104 105 106 107 108 109 110 111 112 113 114 115 116 117 118",
        "104 105 106 107 108 109 110 111 112.1 112 113 114 115 116 117 118",
        "104 105 106 107 108 109 110 111 111.1 112.2 112.1 112 113 114 115 116 117 118",
    ],
)
def test_positions_follow_imgts_table(numbering):
    present = list(map(float, numbering.split()))
    for position in [*range(104, 119), 111.1, 111.2, 112.1, 112.2]:
        expected = present.index(position) if position in present else -1
        assert imgt_index(position, np.array(len(present))) == expected


def test_a_motif_overwrites_its_position_in_so_many_junctions(naive):
    counts = np.arange(100)
    marked = implant(naive, Signal(["WWW"], positions=[108]), counts)
    changed = marked.junctions != naive.junctions
    assert changed.to_numpy().reshape(100, 500).sum(axis=1).tolist() == counts.tolist()
    assert marked.junctions[changed].equals(naive.junctions[changed].str.slice_replace(4, 7, "WWW"))
    mutated = implant(naive, Signal(["WWW"], positions=[108], mutation=0.8), 100)
    middles = mutated.junctions[mutated.is_implanted].str[5]
    assert (middles == "W").mean() == pytest.approx(0.2 + 0.8 / 20, abs=0.015)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positions": [103]}, "No junction has the IMGT position 103"),
        ({"positions": [117]}, "cannot start at IMGT position 117"),
        ({"positions": [111.9]}, "has only 0 with room at IMGT"),
        ({"motifs": ["AB1"]}, "'AB1' must be spelled"),
        ({"mutation": 2}, "from 0 to 1"),
    ],
)
def test_a_motif_that_cannot_exist_is_named(naive, options, message):
    with pytest.raises(pt.InputError, match=message):
        implant(naive, Signal(**{"motifs": ["CAA"]} | options), 5)


@pytest.mark.parametrize("k", [1, 3])
def test_kmers_are_counted_as_a_plain_loop_does(naive, k):
    lists = [naive[0].junctions.tolist(), ["CAXSSF", "CF"], []]
    counts = pt.causal.encode_kmers(Repertoires.of(lists), k=k, norm=None).toarray()
    for junctions, row in zip(lists, counts, strict=True):
        plain = Counter(one[at : at + k] for one in junctions for at in range(len(one) - k + 1))
        assert row.tolist() == [plain[name] for name in pt.causal.kmer_names(k)]
    unit = pt.causal.encode_kmers(naive[:3], k=k).toarray()
    assert np.linalg.norm(unit, axis=1) == pytest.approx(1)


@pytest.mark.parametrize("name", ["a.tsv", "a.tsv.gz"])
def test_airr_files_are_read_as_written(naive, tmp_path, name):
    write_airr(naive[:2], tmp_path / name, names=["007", "7"])
    table = read_airr(tmp_path / name)
    assert set(REQUIRED) <= set(table)
    assert table["junction_aa"].tolist() == naive[:2].junctions.tolist()
    assert table["repertoire_id"].value_counts().to_dict() == {"007": 500, "7": 500}


@pytest.mark.parametrize(
    "text",
    [
        AIRR,
        "\ufeff" + AIRR.replace("\t", ";").replace("\n", "\r\n"),
        AIRR.replace("\tT\t", "\tTRUE\t")
        .replace("CASSLF", " casslf")
        .replace("junction_aa", "Junction AA"),
        "Run 12\n\n" + AIRR + "NA\tT\tTRBV4\n",
    ],
)
def test_an_airr_file_as_saved_gives_its_productive_junctions(tmp_path, text):
    (tmp_path / "a.tsv").write_bytes(text.encode())
    assert read_airr(tmp_path / "a.tsv")["junction_aa"].tolist() == ["CASSLF", "CATTYF"]


def test_the_airr_communitys_own_examples(real_data):
    folder = real_data("repertoires/airr_standards")
    for name in ("good_rearrangement.tsv", "rearrangement-example.tsv.gz"):
        plain = pd.read_csv(folder / name, sep="\t")
        read = read_airr(folder / name, productive_only=False)
        assert read["junction_aa"].dropna().tolist() == plain["junction_aa"].dropna().tolist()
    with pytest.raises(pt.InputError, match="'productive' holds 'yes'"):
        read_airr(folder / "bad_rearrangement.tsv")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("junction_aa", "cdr3", "needs one column 'junction_aa', and has 'cdr3'"),
        ("CATTYF", "CA7TF", "row 3 of 'junction_aa' holds 'CA7TF'"),
        ("\tF\t", "\tmaybe\t", "row 2 of 'productive' holds 'maybe'"),
        ("\tT\t", "\tF\t", "no productive rearrangement"),
    ],
)
def test_an_invalid_airr_file_is_named(tmp_path, old, new, message):
    (tmp_path / "a.tsv").write_text(AIRR.replace(old, new))
    with pytest.raises(pt.InputError, match=f"a.tsv.*{message}"):
        read_airr(tmp_path / "a.tsv")
