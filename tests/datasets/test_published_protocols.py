"""The standard protocols, on trees rebuilt from the real lists."""

import pytest

from facevet.core.errors import DataError
from facevet.datasets import local_name
from facevet.protocols import make_folds, training_fold
from tests.support.trees import oulu_list


def names(samples):
    return {sample.name for sample in samples}


def people(samples):
    return {subject for sample in samples for subject in sample.subjects}


def sizes(samples):
    real = sum(sample.label == "bona_fide" for sample in samples)
    return real, len(samples) - real


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_oulu_folds_are_the_published_lists(research, number):
    folds = make_folds(f"oulu-{number}", research("oulu-npu"))
    protocols = [f"{number}_{phone}" for phone in range(1, 7)] if number > 2 else [number]
    for fold, protocol in zip(folds, protocols, strict=True):
        parts = {"train": fold.train, "dev": fold.validation, "eval": fold.test}
        assert all(names(part) == oulu_list(protocol, name) for name, part in parts.items())


def test_siw_mv2_protocols(research):
    samples = research("siw-mv2")
    (known,) = make_folds("siw-mv2-1", samples)
    assert (sizes(known.train + known.validation), sizes(known.test)) == ((531, 533), (265, 362))

    unknown = {fold.name: fold for fold in make_folds("siw-mv2-2", samples)}
    fold = unknown["without-print"]
    assert (len(unknown), sizes(fold.test)) == (14, (265, 79 + 56))
    assert sizes(fold.train + fold.validation) == (531, 533 - 79)

    domains = make_folds("siw-mv2-3", samples)
    assert [bool(fold.known_overlaps) for fold in domains] == [True, False, False, False, False]
    assert "2 videos" in domains[0].notes[-1]


def test_siw_m_holds_out_every_video_of_a_type(research):
    samples = research("siw-m")
    folds = make_folds("leave-one-attack-out", samples)
    assert len(folds) == 13
    assert sum(sizes(fold.test)[1] for fold in folds) == sizes(samples)[1]
    assert all("Live/Test" in one.name for one in folds[0].test if one.label == "bona_fide")


def test_ocim_uses_training_and_test_parts_together(research):
    keys = ("oulu-npu", "casia-fasd", "replay-attack", "msu-mfsd")
    folds = make_folds("ocim", [sample for key in keys for sample in research(key)])
    assert [sizes(fold.test) for fold in folds] == [(720, 2880), (150, 450), (140, 700), (70, 210)]
    for fold, key in zip(folds, keys, strict=True):
        assert {sample.source for sample in fold.validation} == set(keys) - {key}
        assert people(fold.train).isdisjoint(people(fold.validation + fold.test))


def test_faceforensics_to_celeb_df(research):
    (fold,) = make_folds("cross-dataset", research("faceforensics") + research("celeb-df"))
    assert [sizes(fold.train), sizes(fold.validation)] == [(720, 2880), (140, 560)]
    assert sizes(fold.test) == (178, 340)


def test_nuaa_says_its_overlap_or_goes_without(research):
    (official,) = make_folds("official", research("nuaa"))
    assert official.known_overlaps == {"subject"}
    assert people(official.train).isdisjoint(people(official.validation))
    (disjoint,) = make_folds("subject-disjoint", research("nuaa"))
    assert {int(local_name(name)) for name in people(disjoint.test)} == set(range(10, 17))
    assert not disjoint.known_overlaps
    assert disjoint.dropped == 9123 - len(disjoint.test)


def test_celeb_df_drops_and_counts_swaps_that_straddle(research):
    samples = research("celeb-df")
    (fold,) = make_folds("identity-disjoint", samples)
    parts = [fold.train, fold.validation, fold.test]
    assert sum(len(people(part)) for part in parts) == len(people(samples))
    assert all(min(sizes(part)) > 0 for part in parts)
    assert 0 < fold.dropped == len(samples) - sum(map(len, parts))
    assert any(note.startswith("Dropped") for note in fold.notes)


def test_celeb_df_validation_has_fakes_of_other_people(research):
    fold = training_fold(research("celeb-df"))
    assert min(sizes(fold.validation)) > 50
    assert people(fold.train).isdisjoint(people(fold.validation))


def test_a_data_sets_own_protocol_refuses_other_data(research):
    with pytest.raises(DataError, match="OULU-NPU alone"):
        make_folds("oulu-1", research("casia-fasd"))
