"""What programs may rely on. Each list here may grow; nothing in it may be removed or changed."""

import inspect
from operator import attrgetter

import pytest

import explorer
import explorer.course
import explorer.testing

SIGNATURES = """
load(model, passes='simplify', *, opset=None, freeze_inputs=False, input_shapes=None, fold_limit=1048576, \
target=None, recipe=None)
Target(format=None, *, ops=None, without=(), channels_last=False)
compare(before, after=None, *, inputs=None, by=None)
example(name)
catalogue()
get_pass(which)
quantization_harm(tensor_diff)
check(condition)
op(kinds, *operands, **options)
op.Mul(*operands, name='', where=None, shared=False, each=None, **attributes)
Const(name='')
Linear(name, data='', *, where=None)
Decline(reason, *, blame=None, remedy='')
Explorer.step(self)
Explorer.back(self)
Explorer.next_pass(self)
Explorer.run(self)
Explorer.goto(self, position)
Explorer.skip(self, step)
Explorer.keep(self, node)
Explorer.release(self, node)
Explorer.save_recipe(self, path)
Explorer.matches(self, which=None)
Explorer.apply(self, match)
Explorer.declined(self)
Explorer.unsupported(self)
Explorer.why(self, node)
Explorer.verify(self, inputs=None)
Explorer.save(self, path)
Explorer.report(self, path, inputs=None)
Explorer.cost(self, inputs=None)
Explorer.profile(self, inputs=None)
Explorer.losses(self)
Explorer.widget(self)
Step.save_repro(self, folder)
Pass.rewrite(self, m, out)
Pass.describe(self, m)
Pass.example(self, g)
Pass.example_model(self)
Pass.is_routine(self, m)
Pass.terms(self, m)
Pass.includes_activation_of(self, m, node)
Match.once(self, work_out)
Node.input(self, slot)
Builder.op(self, kind, *inputs, name='', **attributes)
Builder.op_with_outputs(self, count, kind, /, *inputs, name='', **attributes)
Builder.declare(self, value, *, like)
Builder.update(self, node, *inputs, **attributes)
Builder.constant(self, array, *, like=None, formula='', operands=None, name='')
Builder.folded(self, node, results)
Builder.inline(self, body)
Builder.replace(self, node, *values)
Sketch(name='sketch', *, opset=18, dtype='float32', seed=0)
Sketch.input(self, *shape, name='x', dtype=None)
Sketch.weight(self, *shape, name='w', between=None)
Sketch.constant(self, value, *, name='c')
Sketch.op(self, op_type, *inputs, name='', domain='', outputs=1, **attributes)
Sketch.body(self, build, *inputs)
Sketch.declare(self, name, *shape, dtype=None)
Sketch.model(self, *outputs)
testing.assert_pass_is_right(which, model=None, inputs=None)
course.play(**controls)
course.grids(*terms)
course.windows(row, kernel, stride, pads, title='')
course.curves(x, lines)
course.bars(values, unit='', full=0)
course.run(model, *inputs)
course.timings(models, *inputs, optimize=False)
course.grade(lesson, *answer)
course.download(requirement, member, target)
"""

MEMBERS = {
    "Explorer": "position steps nodes passes",
    "Step": "number pass_name summary removed added checks tensors match_count widget",
    "TensorDiff": "name formula before after operands widget",
    "Verdict": "pass_name status reason checks failed cause node nodes summary outlook step traceback widget",
    "Check": "name status seen remedy blocker widget",
    "Verification": "ok status summary step tensor steps outputs notes warnings widget",
    "Comparison": "subject status summary error tolerance tensor widget",
    "Cost": "macs parameters bytes_moved peak_activation_bytes uncounted assumed_shapes steps widget",
    "Profile": "before after noise status passes unoptimized runtime notes widget",
    "Loss": "step error subject widget",
    "Value": "name dtype shape rank producer readers is_output is_constant array",
    "Node": "name op_type domain inputs outputs output attributes origins",
    "Pass": "name summary identity pattern example_opset accepts_quantized keeps_activation widget",
}

PASSES = """
cancel_quantizers cancel_transposes decompose_hard_swish fold_constants fold_expand_target fold_reshape_target
fold_shapes fuse_activation fuse_add_conv fuse_affine_norm fuse_attention fuse_batch_norm_conv fuse_conv_add
fuse_conv_add_mul fuse_conv_batch_norm fuse_conv_div fuse_conv_mul fuse_div_conv fuse_gelu fuse_grouped_heads
fuse_hard_sigmoid fuse_hard_swish fuse_head_split fuse_kv_cache fuse_layer_norm fuse_matmul_add fuse_min_max
fuse_mul_add_conv fuse_mul_conv fuse_norm_add fuse_norm_mul fuse_pad fuse_rms_norm fuse_rotary_embedding
fuse_scale_downstream fuse_scale_upstream fuse_swish fuse_transpose_gemm inline_function inline_if join_projections
lower_average_pool merge_affine merge_casts merge_clips merge_concats merge_duplicate_constants merge_duplicate_ops
merge_reshapes merge_scales merge_shifts merge_slices move_reshapes move_transposes remove_dead_nodes remove_dropout
remove_empty_parts remove_full_scatter remove_identity remove_neutral remove_no_op remove_unused_constants
remove_zero_state resolve_batch_matmul resolve_cast_like resolve_split_sequence reuse_shapes sink_transposes
"""


@pytest.fixture(scope="module")
def results():
    """One instance of each class that programs read."""
    ex = explorer.load(explorer.example("mobile_block")).run()
    step = next(step for step in ex.steps if step.pass_name == "fuse_conv_mul")
    verification, layer = ex.verify(), step.added[0]
    found = [ex, step, step.tensors[0], ex.declined()[0], step.checks[0], verification, verification.steps[0]]
    found += [explorer.Loss(step, 0.1), ex.cost(), explorer.load(explorer.example("mobile_block")).profile()]
    return {type(each).__name__: each for each in [*found, layer, layer.input(1)]} | {"Pass": ex.passes[0]}


@pytest.mark.parametrize("promised", SIGNATURES.strip().splitlines())
def test_signatures(promised):
    name = promised.partition("(")[0]
    signature = inspect.signature(attrgetter(name)(explorer))
    bare = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    assert f"{name}{inspect.Signature(bare)}" == promised


@pytest.mark.parametrize("kind", MEMBERS)
def test_members(results, kind):
    assert isinstance(results[kind], getattr(explorer, kind))
    assert [name for name in MEMBERS[kind].split() if not hasattr(results[kind], name)] == []


def test_members_of_what_results_hold(results):
    group = results["Explorer"].declined().groups[0]
    assert group.verdicts[0].pass_name == group.pass_name
    assert group.verdicts[0].cause == group.cause
    harm = explorer.quantization_harm(results["TensorDiff"])
    assert hasattr(harm, "warning")
    for side in (harm.before, harm.after):
        assert all(hasattr(side, name) for name in ("ranges", "int8_error", "float16_error", "zeroed"))


def test_errors():
    assert issubclass(explorer.ModelError, explorer.ExplorerError)
    assert issubclass(explorer.ExplorerError, Exception)
    assert issubclass(explorer.BrokenPassWarning, Warning)


def test_everything_exported_is_pinned():
    called = {line.partition("(")[0].partition(".")[0] for line in SIGNATURES.strip().splitlines()}
    errors = {"ExplorerError", "ModelError", "BrokenPassWarning"}
    assert set(explorer.__all__) == (called | set(MEMBERS) | errors) - {"testing", "course"}


def test_names_of_passes():
    assert sorted(each.name for each in explorer.catalogue()) == PASSES.split()


@pytest.mark.parametrize("pipeline", ["simplify", "lower"])
@pytest.mark.parametrize("example", ["mobile_block", "lite_block"])
def test_names_of_examples_and_pipelines(example, pipeline):
    assert explorer.load(explorer.example(example), pipeline).step().number == 1
