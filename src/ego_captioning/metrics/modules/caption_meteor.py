from ego_captioning.metrics.modules import base


class CaptionMeteor(base.CaptionMetric):
    metric = "meteor"
    summary = "METEOR 1.5: alignment by words, stems, synonyms and paraphrases. Needs Java."
    source = "Denkowski and Lavie, WMT 2014"
