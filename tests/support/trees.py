"""The research data sets as trees of empty files, rebuilt from their real name lists."""

import json
import os
import shutil
from itertools import product

from tests.support import shared


def touch(root, names):
    for folder in {os.path.dirname(name) for name in names}:  # noqa: PTH120
        (root / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        os.close(os.open(f"{root}/{name}", os.O_CREAT))
    return root


def listed(name):
    """The first word of each line of a real list."""
    lines = shared(f"data/protocols/{name}").read_text().splitlines()
    return [line.split()[0] for line in lines if line.strip()]


def keys(name):
    return list(json.loads(shared(f"data/protocols/{name}").read_text()))


def copy_lists(folder, pattern, destination):
    destination.mkdir(parents=True, exist_ok=True)
    for path in shared(f"data/protocols/{folder}").glob(pattern):
        shutil.copyfile(path, destination / path.name)


def casia(root):
    names = []
    for kind in ("real", "fake"):
        for line in listed(f"casia-fasd/derived/casia_{kind}_train.txt"):
            _, part, _, frame = line.split("/")
            person, clip = frame.removesuffix("_frame0.png").split("_", 1)
            names.append(f"{part}_release/{person}/{clip}.avi")
    return touch(root, names)


def replay_attack(root):
    devel = keys("replay-attack/derived/quality_rbf_lodo_replay_attack_devel.json")
    names = [key.removeprefix("replay-attack_") for key in devel]
    for kind in ("real", "fake"):
        for line in listed(f"replay-attack/derived/replay_{kind}_train.txt"):
            _, part, _, frame = line.split("/")
            folder, stem = frame.removesuffix("_frame0.png").split("_", 1)
            names.append(f"{part}/{'' if folder == 'real' else 'attack/'}{folder}/{stem}.mov")
    return touch(root, [*names, "enroll/train/client001_session01_webcam_enroll_adverse_1.mov"])


def msu(root):
    copy_lists("msu-mfsd", "*.txt", root)
    lists = [f"msu-mfsd/derived/msu_mfsd_mod_{kind}vids.txt" for kind in ("real", "attack")]
    return touch(root / "scene01", [name for one in lists for name in listed(one)]).parent


def oulu_list(protocol, part):
    lists = [f"oulu-npu/derived/Protocol_{protocol}/{part}/for_{x}.lst" for x in ("real", "attack")]
    return {f"{name}.avi" for one in lists for name in listed(one)}


def oulu(root):
    lists = product([f"3_{fold}" for fold in range(1, 7)], ("train", "dev", "eval"))
    names = set().union(*(oulu_list(*one) for one in lists))
    return touch(root, [*names, "Train_files/1_1_01_1.txt"])


def lcc(root):
    """No real list is public, so these names follow the published pattern."""
    names = [
        f"LCC_FASD/LCC_FASD_{part}/{kind}/FT720P_G780_id{person}_s0_{frame}.png"
        for part, people in (("training", range(5)), ("development", range(4, 6)))
        for kind, person, frame in product(("real", "spoof"), people, (15, 30))
    ]
    names += [f"LCC_FASD/LCC_FASD_evaluation/{kind}/{kind}_1.png" for kind in ("real", "spoof")]
    return touch(root / "LCC_FASD", names).parent


def siw_m(root):
    names = keys("siw-m/derived/quality_rbf_cross_dataset_siw_m_test.json")
    return touch(root, [name.removeprefix("siw-m_") for name in names])


def siw_mv2(root):
    copy_lists("siw-mv2", "*.txt", root / "pro_3_text")
    lists = [path.name for path in (root / "pro_3_text").iterdir()]
    stems = {stem for one in lists for stem in listed(f"siw-mv2/{one}")}
    folders = {stem: stem.rpartition("_")[0] for stem in stems}
    names = [f"{'' if x == 'Live' else 'Spoof/'}{x}/{stem}.mov" for stem, x in folders.items()]
    return touch(root / "SiW-Mv2", names).parent


def nuaa(root):
    copy_lists("nuaa", "*.txt", root / "raw")
    names = [
        f"{kind.title()}Raw/{name}"
        for kind, part in product(("client", "imposter"), ("train", "test"))
        for name in listed(f"nuaa/{kind}_{part}_raw.txt")
    ]
    return touch(root / "raw", [*names, "ClientRaw/0001/Thumbs.db"]).parent


def celeba_spoof(root):
    """No real list is public. Picture 3 of each person lies in live/ but is labelled an attack."""
    inner = root / "CelebA_Spoof_/CelebA_Spoof"
    (inner / "metas/intra_test").mkdir(parents=True)
    for part, people in (("train", range(1, 6)), ("test", range(5, 8))):
        labels = {
            f"Data/{part}/{person}/{folder}/{person * 10 + number:06}.jpg": [0] * 40 + facts
            for person in people
            for number, (folder, facts) in enumerate(
                [("live", [0, 0, 0, 0]), ("spoof", [9, 1, 2, 1]), ("live", [3, 1, 1, 1])], 1
            )
        }
        touch(inner, [*labels, *(name.replace(".jpg", "_BB.txt") for name in labels)])
        (inner / f"metas/intra_test/{part}_label.json").write_text(json.dumps(labels))
    return root


def celeb_df(root):
    """The real test list, and made-up training videos of the same people up to the full counts."""
    copy_lists("celeb-df-v2", "*.txt", root)
    tested = (root / "List_of_testing_videos.txt").read_text().split()[1::2]
    names = dict.fromkeys(tested)
    others = {
        590: (f"Celeb-real/id{a}_{n:04}.mp4" for n, a in product(range(10), range(62))),
        300: (f"YouTube-real/{n:05}.mp4" for n in range(300)),
        5639: (
            f"Celeb-synthesis/id{a}_id{(a + step) % 62}_{n:04}.mp4"
            for step, n, a in product(range(1, 12), range(10), range(62))
        ),
    }
    for count, candidates in others.items():
        fresh = [name for name in candidates if name not in names]
        known = sum(name.split("/")[0] == fresh[0].split("/")[0] for name in tested)
        names |= dict.fromkeys(fresh[: count - known])
    return touch(root, names)


def faceforensics(root):
    copy_lists("faceforensics", "*.json", root / "splits")
    pairs = [
        pair for part in ("train", "val", "test") for pair in keys(f"faceforensics/{part}.json")
    ]
    names = [f"original_sequences/youtube/c23/videos/{one}.mp4" for pair in pairs for one in pair]
    for method in ("Deepfakes", "Face2Face", "FaceSwap", "NeuralTextures"):
        folder = f"manipulated_sequences/{method}/c23/videos"
        names += [f"{folder}/{a}_{b}.mp4" for pair in pairs for a, b in (pair, pair[::-1])]
    ignored = [
        "original_sequences/youtube/c40/videos/000.mp4",
        "original_sequences/actors/c23/videos/01__exit_phone_room.mp4",
        "manipulated_sequences/Deepfakes/masks/videos/000_003.mp4",
    ]
    return touch(root, names + ignored)


def dfdc(root):
    for part in ("dfdc_train_part_0", "dfdc_train_part_18"):
        copy_lists(f"dfdc/{part}", "*", root / "train" / part)
        absent = {"pvohowzowy.mp4", "wipjitfmta.mp4", "wpuxmawbkj.mp4"}
        touch(root / "train" / part, set(keys(f"dfdc/{part}/metadata.json")) - absent)
    for part, folder in (("validation", "validation/videos"), ("test", "test")):
        copy_lists(f"dfdc/{part}", "*", root / part)
        touch(root / folder, [line.split(",")[0] for line in listed(f"dfdc/{part}/labels.csv")[1:]])
    return root


def uadfv(root):
    names = [name for n in range(49) for name in (f"real/{n:04}.mp4", f"fake/{n:04}_fake.mp4")]
    return touch(root / "fake_videos", [*names, "real/frames/0000/000.png"]).parent


BUILDERS = {
    "casia-fasd": casia,
    "replay-attack": replay_attack,
    "msu-mfsd": msu,
    "oulu-npu": oulu,
    "lcc-fasd": lcc,
    "siw-m": siw_m,
    "siw-mv2": siw_mv2,
    "nuaa": nuaa,
    "celeba-spoof": celeba_spoof,
    "celeb-df": celeb_df,
    "faceforensics": faceforensics,
    "dfdc": dfdc,
    "uadfv": uadfv,
}
