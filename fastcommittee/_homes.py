"""The module that defines each public class and function."""

HOMES: dict[str, str] = {
    "AdaBoostClassifier": "._committees.adaboost_classifier",
    "AdaBoostRegressor": "._committees.adaboost_regressor",
    "AveragingClassifier": "._committees.averaging",
    "AveragingRegressor": "._committees.averaging",
    "BaggingClassifier": "._committees.bagging",
    "BaggingRegressor": "._committees.bagging",
    "BoostingByFilteringClassifier": "._committees.filtering",
    "CommitteeClassifier": "._committees.ready_classifier",
    "CommitteeRegressor": "._committees.ready_regressor",
    "DeltaRuleClassifier": "._learners.delta_rule",
    "DeltaRuleRegressor": "._learners.delta_rule",
    "MLPClassifier": "._learners.mlp_classifier",
    "MLPRegressor": "._learners.mlp_regressor",
    "MixtureOfExpertsClassifier": "._mixtures.classifier",
    "MixtureOfExpertsRegressor": "._mixtures.regressor",
    "PerceptronClassifier": "._learners.perceptron",
    "StumpClassifier": "._learners.stump",
    "TableEncoder": "._tables.encoder",
    "load": "._storage.archive",
    "save": "._storage.archive",
}
