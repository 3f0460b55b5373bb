"""Every format of genotypes through the one interface, with plink2 as the oracle."""

import gc
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pysam
import pytest

import phenotree as pt
from phenotree import genotypes as gt
from phenotree.genotypes.io.pgen import write_pgen_set

HEADER = """##fileformat=VCFv4.2
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">
"""
SUMS = ["header", "cols=+scoresums"]


def write_vcf(path, ids, records, header=HEADER):
    contigs = "".join(f"##contig=<ID={name}>\n" for name in dict.fromkeys(r[0] for r in records))
    names = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *ids]
    rows = [names, *([*record[:5], ".", ".", ".", *record[5:]] for record in records)]
    path.write_text(header + contigs + "".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def dosages(cohort):
    """The cohort as if imputed: most dosages are near its calls, and some are uncertain."""
    rng, calls = np.random.default_rng(0), cohort.genotypes().astype(float)
    noise = rng.normal(size=calls.shape) * rng.choice(
        [0, 0.02, 0.3], calls.shape, p=[0.5, 0.4, 0.1]
    )
    return np.clip(calls + noise, 0, 2).round(3)


@pytest.fixture
def vcf(cohort, dosages, tmp_path):
    def cell(call, dosage):
        return "./.:." if np.isnan(call) else f"{['0|0', '1|0', '1|1'][int(call)]}:{dosage:g}"

    records = [
        (snp.chrom, snp.pos, snp.id, snp.a2, snp.a1, "GT:DS", *map(cell, calls, own, strict=True))
        for snp, calls, own in zip(
            cohort.snps.itertuples(), cohort.genotypes().T, dosages.T, strict=True
        )
    ]
    return write_vcf(tmp_path / "imputed.vcf", cohort.ids, records)


@pytest.fixture
def pgen(vcf, plink2, tmp_path):
    plink2("--vcf", vcf, "dosage=DS", "--make-pgen", "--out", "imputed")
    return tmp_path / "imputed.pgen"


@pytest.fixture
def weights(gwas, tmp_path):
    """Half of them count REF. None is strand-ambiguous, since plink2 would keep those."""
    table = gwas[gwas["a1"] + gwas["a2"] != "AT"]
    table = table.assign(a1=table["a1"].where(table.index % 2 == 0, table["a2"]))
    table[["id", "a1", "effect", "p"]].to_csv(tmp_path / "weights.tsv", sep="\t", index=False)
    return tmp_path / "weights.tsv"


def their_sums(folder):
    return pd.read_csv(folder / "plink2.sscore", sep="\t")["SCORE1_SUM"].to_numpy()


@pytest.mark.parametrize("form", ["vcf", "vcf.gz", "bcf", "pgen", "pvar.zst", "folder", "pattern"])
def test_scores_of_dosages_are_plink2s(form, vcf, pgen, weights, dosages, plink2, tmp_path):
    files, source = pgen.with_suffix(f".{form}"), ["--pfile", "imputed"]
    if form == "vcf.gz":
        pysam.tabix_compress(str(vcf), str(files))
    elif form == "bcf":
        with (
            pysam.VariantFile(vcf) as text,
            pysam.VariantFile(files, "wb", header=text.header) as bcf,
        ):
            for record in text:
                bcf.write(record)
    elif form == "pvar.zst":
        plink2(*source, "--make-pgen", "vzs", "--out", files := tmp_path / "packed")
    elif form in ("folder", "pattern"):
        (folder := tmp_path / "parts").mkdir()
        plink2(*source, "--chr", "1", "--make-pgen", "--out", "parts/chr1")
        plink2(*source, "--chr", "2-9", "--export", "vcf", "vcf-dosage=DS", "--out", "parts/chr2")
        plink2(*source, "--chr", "10-22", "--make-pgen", "--out", "parts/chr10")
        files = folder if form == "folder" else folder / "chr*"
    cohort = gt.read_cohort(files)
    assert cohort.genotypes() == pytest.approx(dosages, abs=1e-3, nan_ok=True)
    part = pickle.loads(pickle.dumps(cohort.take([9, 2]).take_snps([250, 3, 40, 4])))
    assert part.genotypes() == pytest.approx(dosages[[9, 2]][:, [250, 3, 40, 4]], abs=1e-3)
    plink2(*source, "--score", weights, *SUMS)
    ours = gt.polygenic_score(cohort, weights).to_numpy()
    assert ours == pytest.approx(their_sums(tmp_path), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("model", ["dominant", "recessive"])
def test_non_additive_scores_of_dosages_are_plink2s(model, pgen, weights, plink2, tmp_path):
    plink2("--pfile", "imputed", "--geno", 0, "dosage", "--make-pgen", "--out", "complete")
    plink2("--pfile", "complete", "--score", weights, model, *SUMS)
    table = pd.read_csv(weights, sep="\t").assign(**{f"is_{model}": True})
    ours = gt.polygenic_score(gt.read_cohort(tmp_path / "complete"), table).to_numpy()
    assert ours == pytest.approx(their_sums(tmp_path), rel=1e-5, abs=1e-5)


def test_hard_calls_are_the_same_in_every_format(cohort, gwas, expected, plink2, tmp_path):
    source = ["--bfile", cohort.paths[0].with_suffix("")]
    plink2(*source, "--make-pgen", "--out", "calls")
    plink2(*source, "--export", "vcf", "id-paste=iid", "--out", "calls")
    for name in ("calls.pgen", "calls.vcf"):
        read = gt.read_cohort(tmp_path / name)
        assert not read.file.has_dosages
        pd.testing.assert_frame_equal(read.snps, cohort.snps)
        assert np.array_equal(read.genotypes(), cohort.genotypes(), equal_nan=True)
        assert gt.polygenic_score(read, gwas).to_numpy() == pytest.approx(expected)
    assert gt.read_cohort(tmp_path / "calls.psam").status.tolist() == cohort.status.tolist()


def test_dosages_are_clumped_on_plink2s_hard_calls(vcf, pgen, gwas, plink2, tmp_path):
    plink2("--pfile", "imputed", "--make-bed", "--out", "called")
    expected = gt.clump(gt.read_cohort(tmp_path / "called"), gwas)
    for path in (vcf, pgen):
        pd.testing.assert_frame_equal(gt.clump(gt.read_cohort(path), gwas), expected)


def test_quality_and_the_scan_use_the_dosages(vcf, dosages, cohort):
    imputed = gt.read_cohort(vcf).with_status(cohort.status)
    quality, scan = gt.snp_quality(imputed), gt.association_scan(imputed)
    assert quality["call_rate"].to_numpy() == pytest.approx(np.isfinite(dosages).mean(axis=0))
    assert quality["frequency"].to_numpy() == pytest.approx(np.nanmean(dosages, 0) / 2, abs=1e-4)
    centred = np.nan_to_num(dosages - np.nanmean(dosages, axis=0))
    slopes = cohort.status @ centred / (centred**2).sum(axis=0) / cohort.status.var()
    assert scan["effect"].to_numpy() == pytest.approx(slopes, abs=2e-3)


def test_a_stack_is_the_same_on_dosages_that_are_whole(world, tmp_path):
    cohort = world[0].take(slice(400)).take_snps(slice(600)).with_covariates([])
    blocks = [cohort.genotypes()]
    write_pgen_set(tmp_path / "whole", cohort.people, cohort.snps, blocks)
    gt.read_cohort(tmp_path / "whole").take(slice(None)).write(tmp_path / "again")
    imputed = gt.read_cohort(tmp_path / "again").with_status(cohort.status)
    assert imputed.file.has_dosages
    calls, floats = (
        gt.MetaLearner(experts=["logistic"], effort="quick", n_jobs=1).fit(each)
        for each in (cohort, imputed)
    )
    assert floats.predict_proba(cohort) == pytest.approx(calls.predict_proba(imputed), abs=1e-4)


@pytest.mark.parametrize("allele", ["A", "C", "G"])
@pytest.mark.parametrize("form", ["vcf", "pgen"])
def test_each_allele_of_a_multiallelic_site_is_counted(allele, form, plink2, tmp_path):
    calls = ["0/0", "0/1", "1/2", "2|2", "2/0", "1"]
    records = [(1, 5, "v1", "A", "C,G", "GT", *calls), (1, 9, "v2", "C", "T", "GT", *["0/1"] * 6)]
    path = write_vcf(tmp_path / "sites.vcf", "abcdef", records, HEADER.split("##FORMAT=<ID=DS")[0])
    plink2("--vcf", path, "--make-pgen", "--out", "sites")
    table = pd.DataFrame({"SNP": ["v1", "v2"], "A1": [allele, "T"], "BETA": [3, -1]})
    score = gt.polygenic_score(gt.read_cohort(path.with_suffix(f".{form}")), table)
    copies = {"A": [2, 1, 0, 0, 1, 0], "C": [0, 1, 1, 0, 0, 2], "G": [0, 0, 1, 2, 1, 0]}
    assert score.tolist() == [3 * count - 1 for count in copies[allele]]


def test_a_call_stands_in_for_a_missing_dosage(tmp_path):
    records = [
        (1, 5, "v1", "A", "C", "GT:DS", "0/1:0.75", "1/1:.", "./.:.", "./1"),
        (1, 6, "v2", "A", "C", "DS", 0.5, 2, ".", 0),
        (1, 7, "v3", "A", "C", "GT", "0/0", "0/1", ".", "1/1"),
        (1, 8, "v4", "A", "C,G", "DS", "0.5,1", "0,0", ".", "2,0"),
    ]
    cohort = gt.read_cohort(write_vcf(tmp_path / "mixed.vcf", "abcd", records))
    nan = np.nan
    expected = [
        [0.75, 2, nan, nan],
        [0.5, 2, nan, 0],
        [0, 1, nan, 2],
        [0.5, 0, nan, 2],
        [1, 0, nan, 0],
    ]
    assert np.array_equal(
        cohort.genotypes().T, [*expected, *[[0.5, 2, nan, 0]] * 2], equal_nan=True
    )


def shorten(path, count):
    path.write_bytes(path.read_bytes()[:-count])
    return path


def drop_last_line(path):
    return shorten(path, len(path.read_bytes().splitlines()[-1]) + 1)


def edited(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))
    return path


def bgzipped(path):
    pysam.tabix_compress(str(path), f"{path}.gz")
    return Path(f"{path}.gz")


def other_people(vcf):
    vcf.with_name("more.vcf").write_text(vcf.read_text().replace("simulated7\t", "other\t"))
    return [vcf, vcf.with_name("more.vcf")]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda vcf, pgen: shorten(pgen, 200), "imputed.pgen. It is damaged or cut short"),
        (lambda vcf, pgen: shorten(pgen, pgen.stat().st_size - 40), "imputed.pgen. It is damaged"),
        (lambda vcf, pgen: vcf.replace(pgen), "imputed.pgen is not a PLINK 2"),
        (
            lambda vcf, pgen: drop_last_line(pgen.with_suffix(".pvar")),
            "300 variants.*pvar lists 299",
        ),
        (lambda vcf, pgen: drop_last_line(pgen.with_suffix(".psam")), "123 people.*psam lists 122"),
        (lambda vcf, pgen: pgen.with_suffix(".psam").unlink() or pgen, "psam does not exist"),
        (lambda vcf, pgen: shorten(vcf, 300), "record 300 of .*imputed.vcf"),
        (lambda vcf, pgen: shorten(bgzipped(vcf), 28), "imputed.vcf.gz is cut short"),
        (lambda vcf, pgen: pgen.replace(vcf), "imputed.vcf is cut short, or is no VCF"),
        (lambda vcf, pgen: edited(vcf, ":0\t", ":7\t"), "imputed.vcf, 1:6000 has a dosage of 7"),
        (lambda vcf, pgen: edited(vcf, "ID=DS", "ID=XX"), "imputed.vcf.*header has no line"),
        (lambda vcf, pgen: other_people(vcf), "more.vcf has 123, of whom 122 are in both"),
        (lambda vcf, pgen: [vcf, pgen], "imputed.pgen start with the same SNP"),
        (lambda vcf, pgen: vcf.with_name("chr*.vcf"), r"chr\*.vcf has no .bed"),
    ],
)
def test_a_damaged_or_mismatched_file_is_named(vcf, pgen, damage, message):
    with pytest.raises(pt.InputError, match=message):
        gt.read_cohort(damage(vcf, pgen))


def test_a_vcfs_copy_lasts_as_long_as_its_cohort(vcf, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    part = gt.read_cohort(vcf).take([0])
    gc.collect()
    assert part.genotypes().shape == (1, 300)
    del part
    with pytest.raises(pt.InputError):
        gt.read_cohort(shorten(vcf, 300))
    gc.collect()
    assert not list(scratch.iterdir())
