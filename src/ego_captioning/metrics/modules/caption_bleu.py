from ego_captioning.metrics.modules import base


class CaptionBleu(base.CaptionMetric):
    metric = "bleu"
    summary = "BLEU-1 to 4 of captions: how many of their n-grams the references contain."
    source = "Papineni, Roukos, Ward and Zhu, ACL 2002"
