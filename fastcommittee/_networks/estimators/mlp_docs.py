"""The parts of their docstrings that the two multi-layer perceptrons share."""

PARAMETERS = """
    hidden_layer_sizes : int or sequence of int, default=(100,)
        The number of units in each hidden layer; ``()`` is a linear model.
    activation : {"identity", "logistic", "tanh", "relu", "silu"}, default="relu"
        The hidden units.
    solver : {"lbfgs", "sgd", "adam"}, default="adam"
        ``"lbfgs"`` is SciPy's, on all rows at once, and does not stop early.
    alpha : float, default=0.0001
        The L2 penalty. It is divided by the batch size, so it is strong at
        ``batch_size=1``.
    batch_size : int or {"auto", "full"}, default="auto"
        Rows in a step, whose gradients are averaged. ``"auto"`` is at most 200.
    learning_rate : {"constant", "invscaling", "adaptive", "cosine"}, default="constant"
        The schedule. ``"invscaling"`` divides the rate by ``(t_ + 1) ** power_t`` and
        ``"adaptive"`` by 5 where training would stop; both are for ``"sgd"`` only.
        ``"cosine"`` falls to 0 over ``max_iter`` epochs, and then starts again.
    learning_rate_init : float, default=0.001
        The rate at the start.
    power_t : float, default=0.5
        The exponent of ``"invscaling"``.
    max_iter : int, default=200
        The most epochs, or iterations of ``"lbfgs"``.
    shuffle : bool, default=True
        Whether each epoch takes the rows in a new order.
    random_state : int, RandomState or None, default=None
        Fixes the result bit for bit on one instruction set.
    tol : float, default=0.0001
        The least gain that counts as an improvement.
    verbose : int or bool, default=False
        1 shows a progress bar. 2 or more also prints each epoch's loss when the call ends.
    warm_start : bool, default=False
        Whether ``fit`` goes on from the last fit, with its optimiser's state unless
        the weights have been changed since.
    momentum : float, default=0.9
        The momentum of ``"sgd"``.
    nesterovs_momentum : bool, default=True
        Whether that momentum is Nesterov's.
    early_stopping : bool or "cv", default=False
        True holds rows out, stops on them and restores the best weights. ``"cv"`` does
        so on each fold of ``cv``, then trains afresh on all rows for the mean of the
        best epochs.
    validation_fraction : float, default=0.1
        The share of rows, or of groups, that ``early_stopping=True`` holds out.
    beta_1 : float, default=0.9
        The decay of Adam's first moment.
    beta_2 : float, default=0.999
        The decay of Adam's second moment.
    epsilon : float, default=1e-8
        What Adam adds to its denominator.
    n_iter_no_change : int, numpy.inf or None, default=10
        Training stops after more than this many epochs without an improvement. None runs
        all ``max_iter`` epochs, as infinity does, but gives no ``ConvergenceWarning``.
    max_fun : int, default=15000
        The most evaluations of the loss by ``"lbfgs"``.
    init_range : float or None, default=None
        A number r starts the weights uniform in ±r. None is Glorot's range.
    zero_first_layer : bool, default=False
        Whether the weights from the inputs to the first layer start at 0.
    weight_decay : float, default=0.0
        Each step multiplies the weights, not the biases, by 1 - rate * weight_decay.
    dropout : float, default=0.0
        The chance that a hidden unit is silent for a row during training.
    skip_connections : bool, default=False
        Whether each layer reads the inputs and all earlier layers, in that order.
    connection_masks : list of arrays or None, default=None
        Shaped as ``coefs_``; a 0 removes a link. With ``skip_connections`` this makes
        any acyclic network.
    cv : int, splitter or iterable of splits, default=5
        The folds of ``early_stopping="cv"``. A number gives shuffled folds that keep
        groups together or else classes in proportion.
    scoring : str, callable or None, default=None
        What early stopping monitors: a scikit-learn scorer, or ``"loss"``. By
        default a classifier monitors the loss, and a regressor R² unless its loss is
        robust.
    validation_interval : int, default=1
        Epochs from one validation to the next. The last epoch is always validated."""

ATTRIBUTES = """
    coefs_ : list of ndarray of shape (n_inputs, n_units)
        Each layer's weights, in float32.
    intercepts_ : list of ndarray of shape (n_units,)
        Each layer's biases.
    loss_ : float
        The last training loss.
    loss_curve_ : list of float
        The training loss of each epoch, with the penalty. Not for ``"lbfgs"``.
    best_loss_ : float or None
        The lowest training loss; None under validation stopping.
    validation_scores_ : list of float or None
        The accuracy or R² at each validation.
    validation_loss_curve_ : list of float or None
        The loss at each validation, without the penalty.
    best_validation_score_ : float or None
        The highest of ``validation_scores_``.
    best_iteration_ : int or None
        The epoch, counted from 1, whose weights were kept.
    cv_best_iterations_ : ndarray of shape (n_folds,)
        Each fold's best epoch, under ``early_stopping="cv"``.
    cv_scores_ : ndarray of shape (n_folds,)
        Each fold's accuracy or R² there. These rows chose that epoch, so it flatters.
    stop_reason_ : str
        ``"converged"``, ``"early_stopping"``, ``"cv"``, ``"max_iter"``,
        ``"interrupted"``, ``"no_progress"`` if a line search found no gain, or
        ``"diverged"`` if early stopping fell back on its best weights.
    n_iter_ : int
        The epochs or iterations of the last call.
    t_ : int
        The rows trained on so far.
    n_layers_ : int
        The number of layers, the inputs included.
    n_outputs_ : int
        The number of outputs.
    out_activation_ : str
        The output units.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them."""
