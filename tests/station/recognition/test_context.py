import json

import pytest

from station import StationError

TORN = [("mug", 3.0), ("cup", 2.8)]


def table(lab, place, **counts):
    (folder := lab.workspace.root / f"truth-{len(lab.contexts())}").mkdir(exist_ok=True)
    names = [name for name, count in counts.items() for _ in range(count)]
    (folder / "truth.csv").write_text(
        "file,object\nbare.jpg,\n" + "".join(f"{n}.jpg,{o}\n" for n, o in enumerate(names))
    )
    return lab.learn_context(place, folder)


@pytest.fixture
def places(lab):
    table(lab, "Küche/1", cup=60, bowl=40)
    table(lab, "nursery", mug=50, duck=50)
    return lab


def names(lab, context, *sightings):
    answer = lab.recognizer(context=context).answer(lab.photo(*sightings))
    return [found.name for found in answer.objects], answer.context


def test_a_named_context_settles_a_doubt_but_hides_nothing_plain(places):
    assert names(places, None, TORN) == (["mug"], None)
    assert names(places, "Küche/1", TORN) == (["cup"], "Küche/1")
    assert names(places, "Küche/1", [("duck", 4)], [("brick", 1)], [("bowl", -0.3)]) == (["duck", "bowl"], "Küche/1")


def test_a_sure_object_tells_the_context_and_a_doubtful_one_cannot_vouch_for_itself(places):
    assert names(places, "auto", TORN, [("bowl", 8)]) == (["bowl", "cup"], "Küche/1")
    assert names(places, "auto", TORN, [("duck", 8)]) == (["duck", "mug"], "nursery")
    assert names(places, "auto", [("cup", -0.6)]) == ([], None)
    assert names(places, "auto") == ([], None)


def test_a_context_counts_once_in_several_views(places):
    views = [places.photo([("mug", 5.5, phi_y), ("cup", 3.5, phi_y)]) for phi_y in range(0, 360, 60)]
    recognizer = places.recognizer(context="Küche/1")
    assert [recognizer.together(views[:count]).found.name for count in (1, 6)] == ["cup", "mug"]


def test_the_commands_learn_by_recognition_list_and_remove(lab, run):
    for sightings in ([[("cup", 5)], [("cup", 4)]], [[("duck", 5)], [("mug", -3)]], []):
        folder = lab.photo(*sightings).parent
    (folder / "cut.jpg").touch()
    done = run("context", "learn", "desk", folder)
    assert (done.exit_code, done.stdout) == (1, "desk: 3 objects in 3 photos: cup 67%, duck 33%; 1 error\n")
    assert json.loads(run("context", "list", "--json", method=()).stdout)["counts"] == {"cup": 2, "duck": 1}
    assert json.loads(run("recognize", folder / "0.png", "--context", "desk", "--json").stdout)["context"] == "desk"
    assert run("context", "remove", "desk", method=()).exit_code == 0
    assert lab.contexts() == {}


def test_mistakes_are_named_and_cost_no_context(places):
    for name, message in (("Auto", "inferred"), ("NURSERY", "only in case"), (" ", "context's name is empty")):
        with pytest.raises(StationError, match=message):
            table(places, name, cup=1)
    with pytest.raises(StationError, match="shows no known object"):
        table(places, "nursery")
    with pytest.raises(StationError, match="choose from Küche/1, nursery"):
        places.recognizer(context="office")
    assert places.contexts()["nursery"].photos == 101
    (places.workspace.root / "contexts" / "nursery.json").write_text("{")
    with pytest.raises(StationError, match=r"nursery\.json: is damaged"):
        places.recognizer(context="auto")
    places.remove_context("nursery")
    assert list(places.contexts()) == ["Küche/1"]


def test_a_table_may_spell_its_photos_and_objects_in_several_ways(lab):
    (lab.workspace.root / "models" / "learned" / "cup.npz").touch()
    (lab.workspace.root / "truth.csv").write_text("file,object\na/1.jpg,Cup\na\\1.jpg,CUP\n./a/1.jpg,Jug\n2.jpg,jug\n")
    counted = lab.learn_context("desk", lab.workspace.root)
    assert (counted.context.photos, counted.context.counts) == (2, {"cup": 2, "Jug": 2})
    assert ["names Jug, which no" in note for note in counted.notes] == [True]
