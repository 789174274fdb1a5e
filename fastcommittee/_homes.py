"""The module that defines each public class and function."""

HOMES: dict[str, str] = {
    "AdaBoostClassifier": "._boosting.adaboost_classifier",
    "AdaBoostRegressor": "._boosting.adaboost_regressor",
    "AveragingClassifier": "._ensembles.averaging",
    "AveragingRegressor": "._ensembles.averaging",
    "BaggingClassifier": "._ensembles.bagging",
    "BaggingRegressor": "._ensembles.bagging",
    "BoostingByFilteringClassifier": "._boosting.filtering",
    "CommitteeClassifier": "._readymade.classifier",
    "CommitteeRegressor": "._readymade.regressor",
    "DeltaRuleClassifier": "._networks.delta_rule",
    "DeltaRuleRegressor": "._networks.delta_rule",
    "MLPClassifier": "._networks.mlp_classifier",
    "MLPRegressor": "._networks.mlp_regressor",
    "MixtureOfExpertsClassifier": "._mixtures.classifier",
    "MixtureOfExpertsRegressor": "._mixtures.regressor",
    "PerceptronClassifier": "._networks.perceptron",
    "StumpClassifier": "._trees.stump",
    "TableEncoder": "._tables.encoder",
    "load": "._storage.archive",
    "save": "._storage.archive",
}
