"""BioViL-T by the inference engines of hi-ml-multimodal."""

import importlib
import sys
from pathlib import Path

import torch
from reference import CLONE, FOLDER, IMAGES, calibrate, low_rank, outputs_of, shake, write

sys.path.insert(0, str(CLONE / "hi-ml-multimodal" / "src"))
image, text, vlp = (
    importlib.import_module(f"health_multimodal.{part}") for part in ("image", "text", "vlp")
)

FINDINGS = ["Pneumonia", "Pleural Effusion", "Edema"]
PRESENT = ["Findings suggesting {}.", "There is {}"]
ABSENT = ["No evidence of {}", "The lungs are free of {}!"]
basis = torch.randn(8, 128)

file = FOLDER / "biovil_t_image_model_proj_size_128.pt"
network = image.model.model.ImageModel("resnet50_multi_image", 128)
torch.save(network.state_dict(), file)
image.model.pretrained._download_biovil_t_image_model_weights = lambda: file
engine = image.get_image_inference()
batch = torch.cat(
    [engine.load_and_transform_input_image(Path(f), engine.transform)[0] for f in IMAGES]
)
shake(network)
network.encoder.missing_previous_emb.normal_()
last = network.projector.model[-1]
last.weight.copy_(low_rank(128, basis).T[..., None, None])
calibrate(network, lambda: network(batch))
last.bias -= network(batch).projected_global_embedding.mean(0)
torch.save(network.state_dict(), file)

tokenizer = text.CXRBertTokenizer.from_pretrained(FOLDER)
config = text.CXRBertConfig(vocab_size=len(tokenizer), num_hidden_layers=2, initializer_range=0.06)
bert = text.CXRBertModel(config).eval()
shake(bert)
last = bert.cls_projection_head.dense_to_output
last.weight.copy_(low_rank(128, basis).T)
prompts = [template.format(finding) for template in PRESENT + ABSENT for finding in FINDINGS]
reader = text.TextInferenceEngine(tokenizer, bert)
last.bias -= outputs_of(last, lambda: reader.get_embeddings_from_prompt(prompts)).mean(0)
bert.save_pretrained(FOLDER, safe_serialization=False)
tokenizer.save_pretrained(FOLDER)

reader = text.TextInferenceEngine(tokenizer, text.CXRBertModel.from_pretrained(FOLDER))
both = vlp.ImageTextInferenceEngine(image.get_image_inference(), reader)


def score(file, finding):
    similarities = [
        both.get_similarity_score_from_raw_data(Path(file), [t.format(finding) for t in templates])
        for templates in (PRESENT, ABSENT)
    ]
    return torch.tensor(similarities).softmax(0)[0].item()


write(FINDINGS, [[score(file, finding) for finding in FINDINGS] for file in IMAGES])
