import numpy as np
import pytest

import phenotree as pt
from phenotree import genotypes as gt


def cut(path, lines):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:lines]))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda bed: bed.write_bytes(bed.read_bytes()[:5000]),
            "4,997 bytes.*need 9,300.*cut short",
        ),
        (
            lambda bed: cut(bed.with_suffix(".fam"), 100),
            "100 people.*about 124 people, if the .fam",
        ),
        (lambda bed: cut(bed.with_suffix(".bim"), 290), "290 SNPs.*300 SNPs, if the .bim"),
        (lambda bed: bed.write_text("chr1\t100\t200\n"), "not a PLINK 1 .bed"),
        (lambda bed: bed.with_suffix(".bim").unlink(), "set.bim does not exist"),
        (lambda bed: bed.with_suffix(".fam").write_text("a b 0 0 1\n"), "Row 1 .* has 5 fields"),
    ],
)
def test_a_damaged_set_is_refused_with_its_counts(copy, damage, message):
    damage(copy)
    with pytest.raises(pt.InputError, match=message):
        gt.read_cohort(copy)


def test_subsets_read_nothing_until_asked_and_then_the_right_cells(cohort, copy):
    whole, part = cohort.genotypes(), gt.read_cohort(copy).take([9, 2, 70]).take_snps([200, 3])
    assert np.array_equal(part.genotypes(), whole[[9, 2, 70]][:, [200, 3]], equal_nan=True)
    part.write(copy.with_name("part"))
    again = gt.read_cohort(copy.with_name("part"))
    assert np.array_equal(again.genotypes(), part.genotypes(), equal_nan=True)
    lazy = gt.read_cohort(copy)
    copy.unlink()
    assert lazy.split()[0].take_snps(["sim7", "sim9"]).snps.index.tolist() == [6, 8]
