"""The other libraries' types that a model file may hold, under their public names."""

import sys
from functools import cache
from itertools import takewhile
from typing import Any

import numpy as np

REFERENCE = "tightsplit.Reference"

# Each of these either predicts through numpy, which checks its indices, or is checked in _model_checks.
_LIBRARY_TYPES = {
    "builtins": "bool bytes complex dict float int list object range set slice str tuple",
    "collections": "OrderedDict defaultdict deque",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "functools": "partial",
    "lightgbm": "LGBMClassifier LGBMRegressor",
    "numpy": "dtype ndarray",
    "numpy.ma": "MaskedArray",
    "numpy.random": "Generator RandomState",
    "pandas": "Index Interval Period Timedelta Timestamp",
    "scipy.sparse": "csc_array csc_matrix csr_array csr_matrix",
    "scipy.special": "expit logit",
    "sklearn._loss._loss": """CyAbsoluteError CyExponentialLoss CyHalfBinomialLoss CyHalfGammaLoss
        CyHalfMultinomialLoss CyHalfPoissonLoss CyHalfSquaredError CyHalfTweedieLoss CyHalfTweedieLossIdentity
        CyHuberLoss CyPinballLoss""",
    "sklearn._loss.link": "HalfLogitLink IdentityLink Interval LogLink LogitLink MultinomialLogit",
    "sklearn._loss.loss": """AbsoluteError ExponentialLoss HalfBinomialLoss HalfGammaLoss HalfMultinomialLoss
        HalfPoissonLoss HalfSquaredError HalfTweedieLoss HalfTweedieLossIdentity HuberLoss PinballLoss""",
    "sklearn.calibration": """CalibratedClassifierCV _CalibratedClassifier _SigmoidCalibration
        _TemperatureScaling""",
    "sklearn.compose": "ColumnTransformer TransformedTargetRegressor make_column_selector",
    "sklearn.compose._column_transformer": "_RemainderColsList",
    "sklearn.cross_decomposition": "PLSRegression",
    "sklearn.decomposition": "PCA TruncatedSVD",
    "sklearn.discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "sklearn.dummy": "DummyClassifier DummyRegressor",
    "sklearn.ensemble": """AdaBoostClassifier AdaBoostRegressor BaggingClassifier BaggingRegressor
        ExtraTreesClassifier ExtraTreesRegressor GradientBoostingClassifier GradientBoostingRegressor
        HistGradientBoostingClassifier HistGradientBoostingRegressor RandomForestClassifier
        RandomForestRegressor StackingClassifier StackingRegressor VotingClassifier VotingRegressor""",
    "sklearn.ensemble._hist_gradient_boosting.binning": "_BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.feature_extraction": "DictVectorizer",
    "sklearn.feature_extraction.text": "CountVectorizer HashingVectorizer TfidfTransformer TfidfVectorizer",
    "sklearn.feature_selection": """RFE RFECV SelectFromModel SelectKBest SelectPercentile VarianceThreshold
        chi2 f_classif f_regression mutual_info_classif mutual_info_regression""",
    "sklearn.frozen": "FrozenEstimator",
    "sklearn.gaussian_process": "GaussianProcessRegressor",
    "sklearn.gaussian_process.kernels": """RBF ConstantKernel DotProduct ExpSineSquared Matern Product
        RationalQuadratic Sum WhiteKernel""",
    "sklearn.impute": "KNNImputer MissingIndicator SimpleImputer",
    "sklearn.isotonic": "IsotonicRegression",
    "sklearn.kernel_approximation": "Nystroem RBFSampler",
    "sklearn.kernel_ridge": "KernelRidge",
    "sklearn.linear_model": """ARDRegression BayesianRidge ElasticNet ElasticNetCV GammaRegressor
        HuberRegressor Lars Lasso LassoCV LassoLars LinearRegression LogisticRegression LogisticRegressionCV
        MultiTaskElasticNet MultiTaskLasso
        PoissonRegressor QuantileRegressor RANSACRegressor Ridge RidgeCV RidgeClassifier SGDClassifier
        SGDRegressor TheilSenRegressor TweedieRegressor""",
    "sklearn.linear_model._sgd_fast": "EpsilonInsensitive Hinge ModifiedHuber SquaredHinge",
    "sklearn.metrics": """accuracy_score log_loss mean_absolute_error mean_pinball_loss mean_squared_error
        r2_score root_mean_squared_error""",
    "sklearn.metrics._scorer": "_PassthroughScorer _Scorer",
    "sklearn.model_selection": """GridSearchCV GroupKFold KFold RandomizedSearchCV RepeatedKFold ShuffleSplit
        StratifiedKFold TimeSeriesSplit LeaveOneOut""",
    "sklearn.model_selection._split": "_CVIterableWrapper",
    "sklearn.multiclass": "OneVsRestClassifier",
    "sklearn.multioutput": "MultiOutputRegressor RegressorChain",
    "sklearn.naive_bayes": "BernoulliNB ComplementNB GaussianNB MultinomialNB",
    "sklearn.neighbors": "KNeighborsClassifier KNeighborsRegressor",
    "sklearn.neural_network": "MLPClassifier MLPRegressor",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.pipeline": "FeatureUnion Pipeline",
    "sklearn.preprocessing": """Binarizer FunctionTransformer KBinsDiscretizer LabelBinarizer LabelEncoder
        MaxAbsScaler MinMaxScaler Normalizer OneHotEncoder OrdinalEncoder PolynomialFeatures PowerTransformer
        QuantileTransformer RobustScaler StandardScaler TargetEncoder""",
    "sklearn.svm": "SVC SVR LinearSVC LinearSVR NuSVC NuSVR",
    "sklearn.tree": "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier ExtraTreeRegressor",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils": "Bunch check_array",
    "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
    "zoneinfo": "ZoneInfo",
}


@cache
def trusted_names() -> frozenset[str]:
    """Every name that loads without the caller's word."""
    numpy_names = [
        name
        for name, value in vars(np).items()
        if isinstance(value, np.ufunc) or (isinstance(value, type) and issubclass(value, np.generic))
    ]
    return frozenset(
        [REFERENCE]
        + [f"numpy.{name}" for name in numpy_names]
        + [f"{module}.{name}" for module, names in _LIBRARY_TYPES.items() for name in names.split()]
    )


def stored_name(module: str, name: str) -> str:
    """What a file calls an imported type: its public name."""
    found = _loaded(module, name)
    if module.partition(".")[0] == "tightsplit":
        if name != "Reference":
            raise TypeError(f"{module}.{name} has no name in model files: it declares no state with saved_as")
        return REFERENCE
    homes = sorted(each.rpartition(".")[0] for each in trusted_names() if each.endswith(f".{name}"))
    public = ".".join(takewhile(lambda part: not part.startswith("_"), module.split(".")))
    holders = (home for home in (*homes, public) if found is not None and _loaded(home, name) is found)
    return f"{next(holders, module)}.{name}"


def _loaded(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), name, None)
