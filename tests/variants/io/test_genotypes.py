"""Who carries what."""

import pysam
import pytest

import phenotree as pt
from phenotree.variants import read_variants


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("GT 0/1 1|1", ["ann;bo", "heterozygous;homozygous", "", "not carried"]),
        ("GT:DP 1/2:30 0/0:9", ["ann", "heterozygous", "ann", "heterozygous"]),
        ("GT 2 ./1", ["bo", "one copy or more", "ann", "hemizygous"]),
        ("GT ./. 0/0", ["", "no genotype", "", "no genotype"]),
        ("DP 1 2", ["", "no genotype", "", "no genotype"]),
    ],
)
def test_zygosity_of_each_allele(sample_vcf, calls, expected):
    table = read_variants(sample_vcf(f"1 5 . A G,T . . . {calls}"))
    assert table[["carriers", "zygosity"]].fillna("").to_numpy().ravel().tolist() == expected


def test_a_genotypes_own_filter_fails_an_allele_only_if_no_sound_carrier_is_left(sample_vcf):
    path = sample_vcf("1 5 . A G . PASS . GT:FT 0/1:LowGQ 0/1:PASS")
    assert read_variants(path)["filter"][0] == "PASS"
    assert read_variants(path)["zygosity"][0] == "heterozygous (failed LowGQ);heterozygous"
    assert read_variants(path, samples=["ann"])["filter"][0] == "LowGQ"


def test_impossible_genotypes_and_unknown_samples_are_named(sample_vcf):
    for call in ("0/2", "0/x"):
        with pytest.raises(pt.InputError, match=f"1:5 A>G, bo has the genotype '{call}'"):
            read_variants(sample_vcf(f"1 5 . A G . . . GT 0/1 {call}"))
    with pytest.raises(pt.InputError, match=r"no sample 'anne'\. Did you mean 'ann'"):
        read_variants(sample_vcf("1 5 . A G . . . GT 0/1 0/1"), samples=["anne"])


@pytest.mark.parametrize("name", ["bcsq_slivar.grch37", "vep115_hg002.grch38"])
def test_real_carriers_agree_with_htslib(real_data, name):
    path = real_data(f"variants/annotated/{name}.vcf.gz")
    with pysam.VariantFile(str(path)) as file:
        expected = [
            ";".join(who for who, call in record.samples.items() if number in call["GT"])
            for record in file
            for number in range(1, len(record.alleles))
        ]
    assert read_variants(path)["carriers"].fillna("").tolist() == expected
