from ego_captioning.metrics.modules import base


class CaptionRougeL(base.CaptionMetric):
    metric = "rouge_l"
    summary = "ROUGE-L of captions: their longest common subsequence with the references."
    source = "Lin, Text Summarization Branches Out, 2004"
