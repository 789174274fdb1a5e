/* One step of SGD or Adam on one vector of parameters. All three trainers use it. */
#ifndef FC_STEP_H
#define FC_STEP_H

#include "../elementary.h"

typedef struct {
    vf gain;    /* turns a gradient into `push`: -rate for SGD, -1 for Adam */
    vf penalty; /* gain * alpha */
    vf keep;    /* 1 - rate * weight_decay */
    vf momentum;
    vf of_velocity, of_push;               /* SGD: the step's parts, which Nesterov changes */
    vf size, beta_2, new_1, new_2, epsilon; /* Adam, whose beta_1 is `momentum` */
} step;

/* `share` is 1 over the batch's weight, which divides the gradient and alpha alike. */
FC_INLINE step weight_step(const fc_rule *rule, vf rate, float share)
{
    int is_adam = rule->method == FC_ADAM;
    vf gain = vf_mul(is_adam ? vf_set(1) : rate, vf_set(-share));
    return (step){
        .gain = gain,
        .penalty = vf_mul(gain, vf_set(rule->alpha)),
        .keep = vf_fnma(rate, vf_set(rule->weight_decay), vf_set(1)),
        .momentum = vf_set(is_adam ? (float)rule->beta_1 : rule->momentum),
        .of_velocity = vf_set(rule->nesterov ? rule->momentum : 1),
        .of_push = vf_set(rule->nesterov ? 1 : 0),
        .size = rate,
        .beta_2 = vf_set((float)rule->beta_2),
        .new_1 = vf_set((float)(1 - rule->beta_1)),
        .new_2 = vf_set((float)(1 - rule->beta_2)),
        .epsilon = vf_set(rule->epsilon),
    };
}

/* Biases are neither penalised nor decayed. */
FC_INLINE step bias_step(step s)
{
    s.penalty = vf_zero();
    s.keep = vf_set(1);
    return s;
}

/* Counts a step in Adam's corrections c = 1 - beta^t, and sizes it: rate sqrt(c2) / c1. */
FC_INLINE void correct_adam(step *s, vf rate, vf *correction_1, vf *correction_2)
{
    *correction_1 = vf_fma(s->momentum, *correction_1, s->new_1);
    *correction_2 = vf_fma(s->beta_2, *correction_2, s->new_2);
    s->size = vf_div(vf_mul(rate, vf_sqrt(*correction_2)), *correction_1);
}

/* The same for one learner, whose corrections are plain numbers. */
FC_INLINE void correct_learner(step *s, fc_learner *learner)
{
    vf first = vf_set(learner->correction_1), second = vf_set(learner->correction_2);
    correct_adam(s, vf_set(learner->rate), &first, &second);
    learner->correction_1 = vf_largest(first);
    learner->correction_2 = vf_largest(second);
}

typedef struct {
    float *parameters, *velocity, *second_moment;
} optimised;

FC_INLINE optimised arrays_of(const fc_learner *learner)
{
    return (optimised){learner->parameters, learner->velocity, learner->second_moment};
}

/* Moves the vector at `at`, whose gradient times s->gain is a b, and returns its old value.
 * The methods that have a penalty add that value's square to `squares`. */
FC_INLINE vf take_step(const fc_method method, const step *s, optimised o, size_t at, vf a, vf b,
                       vf *squares)
{
    vf w = vf_load(o.parameters + at);
    if (method == FC_PLAIN) {
        vf_store(o.parameters + at, vf_fma(a, b, w));
        return w;
    }
    vf v = vf_mul(s->momentum, vf_load(o.velocity + at)), moved;
    if (method == FC_MOMENTUM) {
        v = vf_fma(a, b, v);
        moved = vf_add(w, v);
    } else {
        vf push = vf_fma(a, b, vf_mul(s->penalty, w)), change;
        *squares = vf_fma(w, w, *squares);
        if (method == FC_SGD) {
            v = vf_add(v, push);
            change = vf_fma(s->of_velocity, v, vf_mul(s->of_push, push));
        } else {
            vf second = vf_mul(s->beta_2, vf_load(o.second_moment + at));
            second = vf_fma(vf_mul(s->new_2, push), push, second);
            vf_store(o.second_moment + at, second);
            v = vf_fma(s->new_1, push, v);
            change = vf_div(vf_mul(s->size, v), vf_add(vf_quick_sqrt(second), s->epsilon));
        }
        moved = vf_fma(s->keep, w, change);
    }
    vf_store(o.velocity + at, v);
    vf_store(o.parameters + at, moved);
    return w;
}

/* Runs CALL(method) with the method as a constant, so that each gets a loop of its own. */
#define WITH_METHOD(method, CALL)               \
    switch (method) {                           \
    case FC_PLAIN: CALL(FC_PLAIN); break;       \
    case FC_MOMENTUM: CALL(FC_MOMENTUM); break; \
    case FC_SGD: CALL(FC_SGD); break;           \
    default: CALL(FC_ADAM); break;              \
    }

#endif
