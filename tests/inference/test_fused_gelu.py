import pytest
import torch
from tiny_models import TINY_VIT

from ego_captioning.inference.fused_gelu import fuse_gelu
from ego_captioning.inference.precision import cpu_has_bfloat16
from ego_captioning.models.backbone import Backbone


@pytest.mark.skipif(not cpu_has_bfloat16(), reason="needs a CPU with bfloat16 instructions")
@pytest.mark.parametrize("kind", ["vit", "siglip_vision_model", "dinov2"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 0.1), (torch.float32, 1e-6)])
@torch.no_grad()
def test_a_fused_backbone_keeps_its_keys_and_its_output(kind, dtype, tolerance):
    torch.manual_seed(0)
    backbone = (
        Backbone("tiny/vit", TINY_VIT | {"model_type": kind, "initializer_range": 0.3}).eval().to(dtype)
    )
    pixels, keys = torch.randn(2, 3, 32, 32), list(backbone.state_dict())
    before = backbone(pixels).grid
    fuse_gelu(backbone)
    assert not any("GELU" in type(module).__name__ for module in backbone.model.modules())
    assert list(backbone.state_dict()) == keys
    torch.testing.assert_close(backbone(pixels).grid, before, atol=tolerance, rtol=0)
