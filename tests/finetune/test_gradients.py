"""Reading a shared prefix once gives the gradients of the plain way. The model is tiny, and has random weights."""

import random

import pytest

from agentlab.local.finetune.examples import Example, batches, split


@pytest.fixture
def model(tmp_path, monkeypatch):
    pytest.importorskip("peft", reason='this needs pip install ".[train]"')
    import torch
    import transformers

    from agentlab.local.finetune import gradients, training

    monkeypatch.setattr(training, "has_bfloat16", lambda: False)
    monkeypatch.setattr(gradients, "LONG_INPUT", 200 * 32 * 4)  # 200 tokens
    sizes = {"vocab_size": 50, "hidden_size": 32, "shared_intermediate_size": 48, "num_hidden_layers": 4}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "position_embedding_type": "rope", "mamba_n_heads": 4}
    scales = {"initializer_range": 0.3, "attention_multiplier": 1 / 8}  # unscaled attention would amplify rounding
    config = transformers.GraniteMoeHybridConfig(
        **sizes, **heads, **scales, layer_types=["attention"] * 4, num_local_experts=0
    )
    torch.manual_seed(0)
    transformers.GraniteMoeHybridForCausalLM(config).save_pretrained(tmp_path)
    model = training.load(tmp_path, seed=0)
    for weight in model.parameters():
        if weight.requires_grad:  # half of an adapter starts at zero, which would hide the other half's gradients
            torch.nn.init.normal_(weight, std=0.1)
    return model


def example(opening, length, seed):
    chance = random.Random(seed)
    prefix = random.Random(opening).choices(range(50), k=20 + len(opening))
    trained = [False, True, *(chance.random() < 0.5 for _ in range(length - 2))]
    return Example(prefix + chance.choices(range(50), k=length), [False] * len(prefix) + trained, opening)


def gradients(model):
    found = [weight.grad.clone() for weight in model.parameters() if weight.requires_grad]
    model.zero_grad()
    return found


@pytest.mark.parametrize(
    "openings",
    [["five"] * 6, ["five", "nine tools", "five", "none", "nine tools", "five"], ["five"], ["long" * 70] * 2],
    ids=lambda openings: "-".join(openings)[:40],
)
@pytest.mark.parametrize("attention", ["sdpa", "short_rows"])
def test_they_equal_those_of_whole_conversations(model, openings, attention):
    import torch

    from agentlab.local.finetune.gradients import batch_loss, recompute_long_inputs

    batch = [
        example(opening, length, length) for opening, length in zip(openings, [9, 400, 120, 2, 90, 70], strict=False)
    ]
    plain = 0
    for each in batch:
        tokens = torch.tensor([each.tokens], device=model.device)
        labels = tokens.where(torch.tensor(each.trained, device=model.device), -100)
        plain += model(tokens, labels=labels).loss * sum(each.trained) / sum(sum(other.trained) for other in batch)
    plain.backward()
    expected = gradients(model)
    recompute_long_inputs(model)
    model.set_attn_implementation(attention)
    assert model.config._attn_implementation == attention
    assert batch_loss(model, batch) == pytest.approx(plain.item(), rel=1e-5)
    for ours, theirs in zip(gradients(model), expected, strict=True):
        assert theirs.abs().max() > 1e-5
        torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-6)


def test_bfloat16_gives_nearly_the_same_gradients_and_keeps_the_adapter_exact(model, tmp_path, monkeypatch):
    import torch

    from agentlab.local.finetune import training
    from agentlab.local.finetune.gradients import batch_loss, recompute_long_inputs

    monkeypatch.setattr(training, "has_bfloat16", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **options: None)
    exact, quick = model.to("cpu"), training.load(tmp_path, seed=0)
    quick.load_state_dict(exact.state_dict())
    recompute_long_inputs(quick)
    batch = [example("five", length, length) for length in (9, 450, 120, 90)]
    assert batch_loss(quick, batch) == pytest.approx(batch_loss(exact, batch), rel=0.01)
    ours, theirs = (torch.cat([gradient.flatten() for gradient in gradients(each)]) for each in (quick, exact))
    assert (quick.dtype, ours.dtype) == (torch.bfloat16, torch.float32)
    assert torch.cosine_similarity(ours, theirs, dim=0) > 0.98


def test_an_interrupted_run_goes_on_to_the_same_losses(model, tmp_path):
    from agentlab.local.finetune import training

    def trainer(name):
        return training.Trainer(training.load(tmp_path, seed=0), steps, 1e-2, tmp_path / name)

    def stop_at_the_third(batch):
        if len(stopped.history.losses) == 2:
            raise KeyboardInterrupt
        return training.Trainer._step(stopped, batch)

    trained, held_out = split([example("five", 12, seed) for seed in range(9)], seed=0)
    steps = batches(trained, 2, 1, seed=0)
    whole, stopped = trainer("whole").train(held_out), trainer("stopped")
    stopped._step = stop_at_the_third
    with pytest.raises(KeyboardInterrupt):
        stopped.train(held_out)
    resumed = trainer("stopped")
    assert resumed.history.losses
    history = resumed.train(held_out)
    assert history.losses == pytest.approx(whole.losses) and len(history.losses) == 4
    assert history.held_out_after == pytest.approx(whole.held_out_after) != history.held_out_before


def test_a_copy_of_a_held_out_conversation_is_not_trained_on():
    trained, held_out = split([example("five", 12, seed % 10) for seed in range(20)], seed=0)
    assert len(held_out) == 1 and len(trained) == 18 and held_out[0] not in trained
