import gc
import weakref

from station.learned.finder import Finder
from station.learned.keeping import Kept


def test_a_model_in_use_is_shared_and_one_beyond_the_budget_let_go(learned):
    paths = sorted(learned.workspace.root.glob("models/learned/*.npz"))
    kept = Kept([*paths, None], max(path.stat().st_size for path in paths))
    first, second = kept(0), weakref.ref(kept(1))
    # Apart, since an assertion holds on to the values in it.
    assert second()
    assert kept(0) is first and kept(2) is None
    assert not second()


def test_replaced_models_do_not_wait_for_the_collector(learned):
    gc.disable()
    try:
        finder = Finder(learned.workspace.root / "models" / "learned", weights=None)
        model = weakref.ref(finder.search.model_of(0))
        del finder
        assert not model()
    finally:
        gc.enable()
