"""From format 2 to format 3: the tables."""

import numpy as np

from ...drafts import Draft
from ...format_1 import Format1ColumnFormat
from .quantities import plain_format


def migrate_tables(draft: Draft) -> None:
    """Change the draft in place, if it belongs to this part."""
    state = draft.fields
    match draft.name:
        case "Spelling":
            if state.pop("is_basic"):
                draft.name = Format1ColumnFormat.__name__
            else:
                draft.name = "ColumnFormat"
                del state["only_format"]
        case "Quantity":
            state["column_format"] = state.pop("spelling")
            state["had_unparsed"] = state.pop("had_strays")
            if not state["scales"]:  # a tree's
                state["scales"] = {"": _no_scale()}
        case "Levels":
            state["spellings"] = _no_spellings()
        case "Scale":
            far = 1e6 * state["spread"]
            state.update(low=-far, high=far, may_flag=True)
        case "Encoding":
            _encoding(draft)
        case "Schema":
            _tree_schema(draft)
        case "Bins":
            state["features"] = state.pop("schema")
        case "LevelMeans":
            state["factors"] = np.append(np.zeros(state.pop("target")), 1.0)
        case "TreeInputs":
            state.update(seen_texts={}, coded_numbers={})
        case "TreeClassifier" | "TreeRegressor":
            state.setdefault("text_features", None)
            if "_schema_" in state:
                state["_features_"] = state.pop("_schema_")
        case "StumpClassifier" if "feature_" in state:
            state["_features_"] = _feature_map(state["n_features_in_"], None, {})
            state.update(_columns_=None, _input_=max(state["feature_"], 0), _level_=-1)
        case "BoostedTreesClassifier" | "BoostedTreesRegressor":
            state.setdefault("text_features", None)
            if "_inputs_" in state and "classes_" not in state:
                for means in state["_inputs_"].fields["means"]:
                    means.fields["factors"] = np.ones(1)  # there was one target
            if "_fixed_" in state:
                state["_fixed_"]["text_features"] = repr(None)
        case "CommitteeRegressor":
            if formats := state.pop("_spellings_", None):
                state["_target_formats_"] = formats


def _no_scale() -> Draft:
    none = np.empty(0)
    return Draft.of(
        "Scale",
        centre=0.0,
        spread=0.0,
        knots=none,
        bin_means=none,
        missing_share=0.0,
        low=0.0,
        high=0.0,
        may_flag=True,
    )


def _no_spellings() -> Draft:
    return Draft.of("Spellings", merged={}, keeps_case=False, allows_rounding=False)


def _encoding(draft: Draft) -> None:
    """Move what concerns the reading of columns into a schema."""
    state = draft.fields
    moved = {
        name: state.pop(name)
        for name in ("n_columns", "names", "has_text_names", "unused")
    }
    state["schema"] = Draft.of(
        "Schema",
        learnt=state.pop("fields"),
        profile=None,
        plain_format=plain_format(),
        **moved,
    )


def _tree_schema(draft: Draft) -> None:
    """Turn the trees' own schema, with a field for each column or none, into a feature map."""
    fields, levels = [], {}
    for field in draft.fields["fields"]:
        if field.name == "Coding":
            place, labels = field.fields["place"], field.fields["labels"]
            levels[place] = labels
            # With "" listed, a missing value cannot pass for a level such as "NA".
            known = Draft.of(
                "Levels",
                labels=[*labels, ""],
                indicators=np.empty((1, 0)),
                frequencies=np.empty(0),
                spellings=_no_spellings(),
            )
            field = Draft.of("Category", place=place, levels=known)
        fields.append(field)
    new = _feature_map(draft.fields["n_columns"], fields or None, levels)
    draft.name, draft.fields = new.name, new.fields


def _feature_map(
    n_columns: int, fields: list[Draft] | None, levels: dict[int, list[str]]
) -> Draft:
    schema = Draft.of(
        "Schema",
        n_columns=n_columns,
        names=None,
        has_text_names=False,
        learnt=fields,
        profile=None,
        plain_format=plain_format(),
        unused={},
    )
    return Draft.of(
        "FeatureMap",
        schema=schema,
        levels=levels,
        term_weights={},
        level_means={},
        suits_float32=False,
    )
