import pytest

from stanchion.domain.errors import Invalid
from stanchion.domain.messages import Usage
from stanchion.providers.catalog import Models
from stanchion.settings import Settings


@pytest.mark.parametrize("name", ["gpt-4o", "openai-chat", "openai-chat: ", "offline:big", "other:model", ""])
def test_an_unknown_model_is_refused_with_the_known_forms(name):
    with pytest.raises(Invalid, match="offline or openai-chat:NAME") as caught:
        Models(Settings()).check(name)
    assert caught.value.code == "unknown_model"


def test_the_window_is_the_setting_or_the_known_one_or_the_default():
    names = ["offline", "openai-chat:gpt-4", "openai-chat:home-made"]
    assert [Models(Settings()).window(name) for name in names] == [500_000, 8192, 128_000]
    assert [Models(Settings(model_window=4000)).window(name) for name in names] == [4000] * 3


@pytest.mark.parametrize("base_url", [None, "http://gateway.invalid/v1"])
def test_cost_is_the_list_price_with_cached_tokens_cheaper(base_url):
    models = Models(Settings(openai_base_url=base_url))
    usage = Usage(input_tokens=1_000_000, output_tokens=100_000, cached_tokens=400_000)
    assert models.cost("openai-chat:gpt-4o", usage) == pytest.approx(0.6 * 2.5 + 0.4 * 1.25 + 0.1 * 10)
    assert models.cost("openai-chat:gpt-4o", Usage(input_tokens=8, cached_tokens=99)) == pytest.approx(8 * 1.25e-6)
    assert models.cost("openai-chat:home-made", usage) is None
    assert models.cost("offline", usage) == 0


def test_the_usual_openai_variables_are_read_and_keywords_win(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://one.invalid/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    assert Settings().openai_base_url == "http://one.invalid/v1"
    assert Settings().openai_api_key.get_secret_value() == "sk-secret"
    assert Settings(openai_api_key=None).openai_api_key is None
    assert "sk-secret" not in repr(Settings())
