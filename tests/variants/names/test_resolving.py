"""Any name of a variant finds it."""

import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree.variants import Lookup, SeveralAlleles, annotate, build_store
from phenotree.variants.io.columns import KEY
from phenotree.variants.names.resolving import Resolver

pytestmark = pytest.mark.xdist_group("variants")


def alleles_of(lookup, text):
    keys = Resolver(lookup.records, lambda: lookup.annotator).resolve(text).keys
    return [(key[0], *lookup.annotator.reference.normalised(*key)) for key in keys]


def test_random_changes_on_both_strands_are_found_by_their_own_names(lookup, simulation, bases):
    rng, rows = np.random.default_rng(0), []
    for pos in rng.integers(200, 2200, 400).tolist():
        ref = bases[pos - 1 : pos + rng.integers(5)]
        alt = ref[: rng.integers(2)] + "".join(rng.choice(list("ACGT"), rng.integers(4)))
        rows += [("1", pos, ref, alt)] * bool(alt and alt != ref)
    genome = {name: simulation.sources[name] for name in ("reference", "genes")}
    table = annotate(pd.DataFrame(rows, columns=KEY), **genome).dropna(subset="hgvs_c")
    assert all(
        table["hgvs_c"].str.contains(x).any() for x in (r"\+", r"\*", "c.-", "dup", "delins")
    )
    resolver = Resolver(lookup.records, lambda: lookup.annotator)
    for row in table.to_dict("records"):
        (key,) = resolver.resolve("{gene}:{hgvs_c}".format_map(row)).keys
        assert lookup.annotator.reference.normalised(*key) == (row["pos"], row["ref"], row["alt"])


@pytest.mark.parametrize(
    "name",
    [
        "NM_900001.4:{hgvs_c}",
        "NM_900001.4(SIM1):{hgvs_c} ({hgvs_p})",
        "NM_900001:{hgvs_c}",
        "sim1 {hgvs_c}",
        "NP_900001.2:{hgvs_p}",
        "SIM1 {aa_ref}{protein_pos:.0f}{aa_alt}",
        "SIM1:p.({aa_ref}{protein_pos:.0f}{aa_alt})",
        "NC_000001:g.{pos}{ref}>{alt}",
        "NC_000001:{before}:{ref}:{alt}",
        "NC_000001:{before}:1:{alt}",
        "chr1\t{pos}\trs1\t{ref}\t{alt}\t50\tPASS\tDP=3\tGT\t0/1",
    ],
)
def test_ways_to_name_a_variant(lookup, variants, name):
    row = variants.query("gene == 'SIM1' and consequence == 'missense_variant'").iloc[3]
    assert tuple(row[KEY]) in alleles_of(lookup, name.format(**row, before=row["pos"] - 1))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("NM_900001.3:c.1A>G", r"no transcript NM_900001\.3\. For SIM1 they have NM_900001\.4"),
        ("NM_900002.1(SIM2):c.1A>G", r"no transcript NM_900002\.1\. For SIM2 they have SIM2\.1"),
        ("NM_900001.4(SIM2):c.1A>G", "a transcript of SIM1, not of SIM2"),
        ("SIM1 c.1C>G", "says C where the reference has A"),
        ("SIM1 c.1_2delCC", "says CC where the reference has AT"),
        ("SIM1 c.5+1A>G", "no intron lies that way"),
        ("SIM1 c.999del", "beyond the transcript's last position"),
        ("SIM1 c.(4_9)del", "no single allele"),
        ("SIM1 c.1A>G (p.Ala2Val)", "gives p.Met1\\?, not p.Ala2Val"),
        ("SIM1 p.Trp1Ter", "Residue 1 of SIM1.1 is Met, not Trp"),
        ("SIM1 185delAG", "does not say how it is numbered"),
        ("NC_000001.10:g.5A>G", "is on GRCh37"),
        ("c.1A>G", "needs a gene"),
        ("rs1", "holds no rsIDs"),
    ],
)
def test_a_name_that_cannot_be_trusted_is_refused(lookup, name, message):
    with pytest.raises(pt.InputError, match=message):
        lookup.ask(name)


def test_ids_give_a_record_or_a_choice(vcf, tmp_path):
    records = [
        "1 5 11 A G . . CLNSIG=Benign;RS=7|8",
        "1 5 12 A T . . CLNSIG=Pathogenic;RS=7",
        "1 9 13 C CNNN . . CLNSIG=Pathogenic;RS=9;CLNHGVS=NC_000001.11:g.9_10insNNN",
    ]
    given = vcf(*records, keys=["CLNSIG", "RS", "CLNHGVS"])
    build_store(given, tmp_path / "s.parquet", build="GRCh38")
    lookup = Lookup(tmp_path / "s.parquet")
    for name, id in {
        "rs8": "11",
        "VCV000000012.3": "12",
        "rs9": "13",
        "chr1:g.9_10insNNN": "13",
    }.items():
        assert lookup.ask(name).variant["clinvar_id"] == id
    with pytest.raises(SeveralAlleles) as several:
        lookup.ask("rs7")
    assert several.value.choices["name"].tolist() == ["1-5-A-G", "1-5-A-T"]
    with pytest.raises(pt.InputError, match="no chromosome '25' in GRCh38"):
        lookup.ask("chr25:100 A>G")


def test_real_clinvar_names_lead_to_their_records(real_data, tmp_path):
    table = build_store(
        real_data("variants/clinvar/clinvar_20260226_panel.grch38.vcf.gz"),
        tmp_path / "s.parquet",
        reference=real_data("variants/reference/brca_masked.grch38.fa.gz"),
        genes=real_data("variants/reference/brca.grch38.gff3"),
    )
    lookup = Lookup(tmp_path / "s.parquet")
    for row in table.dropna(subset="rsid")[::150].to_dict("records"):
        key = tuple(row[name] for name in KEY)
        assert lookup.find(row["hgvs_g"])["clinvar_id"] == row["clinvar_id"]
        assert key in alleles_of(lookup, row["rsid"])
    founders = {
        "BRCA1 c.68_69delAG": "p.Glu23ValfsTer17",
        "BRCA1 c.5266dupC": "p.Gln1756ProfsTer74",
        "BRCA2 c.5946delT": "p.Ser1982ArgfsTer22",
    }
    for name, protein in founders.items():
        assert lookup.find(name)["hgvs_p"] == protein
        assert lookup.find(f"{name[:5]} {protein}") == lookup.find(name)
