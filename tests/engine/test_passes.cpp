#include "tests/support.h"

#include "engine/ops/edge/edge.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/passes/split_composites.h"
#include "engine/simulate/interpreter.h"

using namespace dg;
using namespace dg::passes;
using namespace dg::test;

class TestPasses : public QObject {
    Q_OBJECT

    static std::string gru(int layers, bool bias, bool both) {
        const int directions = both ? 2 : 1;
        std::string text = fmt::format("%x = input f32[3,2,5]\n%h = input f32[{},2,4]\n", layers * directions), weights;
        for (int cell = 0, seed = 0; cell < layers * directions; ++cell) {
            Names shapes{fmt::format("12,{}", cell < directions ? 5 : 4 * directions), "12,4", "12", "12"};
            shapes.resize(bias ? 4 : 2);
            for (const std::string& shape : shapes) {
                text += fmt::format("%w{0} = constant f32[{1}] noise {0}\n", ++seed, shape);
                weights += fmt::format(" %w{}", seed);
            }
        }
        return text + fmt::format("%g = gru %x %h{} has_biases={} num_layers={} bidirectional={}\n", weights, bias,
                                  layers, both);
    }

private slots:
    void aliasesBecomeEdgeOps() {
        expectRewrite(normalizeOps(), R"(%x = input f32[1,2,3,3]
                                         %a = relu6 %x
                                         %b = dropout %a
                                         %c = adaptive_avg_pool2d %b output_size=[1,1]
                                         %d = flatten %c start_dim=1
                                         return %d)",
                      R"(%x = input f32[1,2,3,3]
                         %a = hardtanh %x min_val=0.0 max_val=6.0
                         %c = mean %a dim=[-1,-2] keepdim=true
                         %d = view_copy %c size=[1,2]
                         return %d)");
    }

    void noOpsGo() {
        expectRewrite(dropNoOps(), R"(%x = input f32[2,2]
                                      %a = clone %x
                                      %b = slice_copy %a end=9
                                      %c = permute_copy %b dims=[1,0]
                                      return %c)",
                      "%x = input f32[2,2]\n%c = permute_copy %x dims=[1,0]\nreturn %c");
        expectDecline(dropNoOps(), "%x = input f32[2]\n%a = clone %x\nreturn %a", "links an input to an output");
    }

    void constantsFold() {
        expectRewrite(foldConstants(), R"(%x = input f32[2]
                                          %c = constant f32[2] [-1,3]
                                          %r = relu %c
                                          %s = add %r %c
                                          %y = mul %x %s
                                          return %y)",
                      "%x = input f32[2]\n%s = constant f32[2] [-1,6]\n%y = mul %x %s\nreturn %y");
    }

    void batchNormFoldsIntoTheLayer() {
        const std::string layers = R"(%x = input f32[1,1,2,2]
                                      %w = constant f32[2,1,1,1] [1,3]
                                      %gain = constant f32[2] [4,2]
                                      %shift = constant f32[2] [1,0]
                                      %mean = constant f32[2] [1,-1]
                                      %var = constant f32[2] [4,16]
                                      %c = convolution %x %w
                                      %n = _native_batch_norm_legit_no_training %c %gain %shift %mean %var eps=0.0
                                      )";
        expectRewrite(foldBatchNorm(), layers + "return %n", R"(%x = input f32[1,1,2,2]
                                                                %w = constant f32[2,1,1,1] [2,1.5]
                                                                %b = constant f32[2] [-1,0.5]
                                                                %c = convolution %x %w %b
                                                                return %c)");
        expectDecline(foldBatchNorm(), layers + "return %n %c", "c has 2 users");
    }

    void aLoneBatchNormBecomesADepthwiseConvolution() {
        expectRewrite(batchNormAsConvolution(), R"(%x = input f32[3,2]
                                                   %mean = constant f32[2] [1,-1]
                                                   %var = constant f32[2] [4,16]
                                                   %n = _native_batch_norm_legit_no_training %x _ _ %mean %var eps=0.0
                                                   return %n)",
                      R"(%x = input f32[3,2]
                         %i = view_copy %x size=[3,2,1,1]
                         %w = constant f32[2,1,1,1] [0.5,0.25]
                         %b = constant f32[2] [-0.5,0.25]
                         %c = convolution %i %w %b groups=2
                         %y = view_copy %c size=[3,2]
                         return %y)");
    }

    void softmaxSplitsIntoSimpleOps() {
        expectRewrite(splitComposites({.keepsFunctions = true}),
                      "%x = input f32[2,5]\n%g = gelu %x\n%y = _softmax %g dim=1\nreturn %y",
                      R"(%x = input f32[2,5]
                         %g = gelu %x
                         %top = amax %g dim=[1] keepdim=true
                         %d = sub %g %top
                         %e = exp %d
                         %s = sum %e dim=[1] keepdim=true
                         %r = reciprocal %s
                         %y = mul %e %r
                         return %y)");
    }

    void theViewsAroundAOneDimensionalLayerCancel() {
        expectRewrite(foldViewPairs(), R"(%x = input f32[1,2,1,5]
                                          %line = view_copy %x size=[1,2,5]
                                          %r = relu %line
                                          %image = view_copy %r size=[1,2,1,5]
                                          return %image)",
                      "%x = input f32[1,2,1,5]\n%r = relu %x\nreturn %r");
    }

    void splitBecomesSlicesEvenWithAnUnusedPart() {
        expectRewrite(
            splitToSlices(), "%x = input f32[6]\n%s = split_with_sizes_copy %x split_sizes=[1,2,3]\nreturn %s:2 %s",
            "%x = input f32[6]\n%a = slice_copy %x start=3 end=6\n%b = slice_copy %x start=0 end=1\nreturn %a %b");
    }

    void gruBecomesASplitOneGruPerLayerAndACat() {
        for (int layers = 2; layers <= 8; ++layers) {
            for (const int variant : {0, 1, 2, 3}) {
                const ModelPtr model = modelOf(gru(layers, variant & 1, variant & 2) + "return %g %g:1");
                PassContext context;
                const GraphPtr split = splitGruLayers().run(model->graph, context);
                std::string expected = "split_with_sizes_copy ";
                for (int layer = 0; layer < layers; ++layer) expected += "gru ";
                COMPARE_TEXT(opsOf(*split), expected + "cat");
                QVERIFY(run(*split, model->exampleInputs) == run(*model->graph, model->exampleInputs));
            }
        }
    }

    void splitGruMatchesPyTorch() {
        for (const char* name : {"gru_2", "gru_3_bias_both", "gru_8_bias", "gru_8_both"}) {
            const auto compilation = compiled(fixtureModel(name));
            QCOMPARE(compilation->step("split-gru-layers")->log.rewrites, 1);
            const auto expected = readArrays(fixture(fmt::format("models/{}.npz", name)));
            const Tensors actual =
                run(*compilation->step("split-gru-layers")->state.graph, compilation->model->exampleInputs);
            QVERIFY(relativeError(actual, {expected.at(0).tensor, expected.at(1).tensor}) <= 1e-4);
        }
    }

    void gruSplitsWhenItsStateIsUnused() {
        PassContext context;
        COMPARE_TEXT(opsOf(*splitGruLayers().run(share(parseGraph(gru(2, true, false) + "return %g")), context)),
                     "split_with_sizes_copy gru gru");
    }

    void aPermutedWeightKeepsItsChannelScales() {
        const std::string weight =
            "%w = constant i8[2,3] [1,2,3,4,5,6]\n%d = dequantize_per_channel %w quant=i8{0.5@0,2@0 axis=0}\n";
        expectRewrite(foldWeightMoves(), weight + "%p = permute_copy %d dims=[1,0]\nreturn %p",
                      "%w = constant i8[3,2] [1,4,2,5,3,6]\n%d = dequantize_per_channel %w quant=i8{0.5@0,2@0 "
                      "axis=1}\nreturn %d");
        expectDecline(foldWeightMoves(), weight + "%v = view_copy %d size=[6]\nreturn %v", "each channel");
    }

    void aRequantizeThatChangesNothingGoes() {
        const std::string start = "%x = input i8[4]\n%d = dequantize_per_tensor %x quant=i8{0.5@3}\n";
        expectRewrite(foldRequantize(), start + "%q = quantize_per_tensor %d quant=i8{0.5@3}\nreturn %q",
                      "%x = input i8[4]\nreturn %x");
        expectDecline(foldRequantize(), start + "%q = quantize_per_tensor %d quant=i8{0.5@4}\nreturn %q",
                      "z=3 to i8 s=0.5 z=4");
    }

    void eachUserGetsItsOwnDequantize() {
        expectRewrite(separateDequantizes(), R"(%x = input i8[4]
                                                %d = dequantize_per_tensor %x quant=i8{0.5@3}
                                                %a = add %d %d
                                                %b = relu %d
                                                return %a %b)",
                      R"(%x = input i8[4]
                         %d = dequantize_per_tensor %x quant=i8{0.5@3}
                         %e = dequantize_per_tensor %x quant=i8{0.5@3}
                         %a = add %d %d
                         %b = relu %e
                         return %a %b)");
    }

    void aPoolGetsABatch() {
        expectRewrite(addPoolBatches(), "%x = input f32[2,4,4]\n%y = avg_pool2d %x kernel_size=[2,2]\nreturn %y",
                      R"(%x = input f32[2,4,4]
                         %v = view_copy %x size=[1,2,4,4]
                         %p = avg_pool2d %v kernel_size=[2,2]
                         %y = view_copy %p size=[2,2,2]
                         return %y)");
    }

    void aFewGroupsBecomeAConvolutionEach() {
        expectRewrite(splitGroupedConvolutions(), R"(%x = input f32[1,4,1,1]
                                                     %w = constant f32[2,2,1,1] [1,2,3,4]
                                                     %y = convolution %x %w groups=2
                                                     return %y)",
                      R"(%x = input f32[1,4,1,1]
                         %a = slice_copy %x dim=1 start=0 end=2
                         %v = constant f32[1,2,1,1] [1,2]
                         %c = convolution %a %v
                         %b = slice_copy %x dim=1 start=2 end=4
                         %w = constant f32[1,2,1,1] [3,4]
                         %d = convolution %b %w
                         %y = cat %c %d dim=1
                         return %y)");
        expectDecline(splitGroupedConvolutions(),
                      "%x = input f32[1,11,1,1]\n%w = constant f32[22,1,1,1] noise 1\n%y = convolution %x %w "
                      "groups=11\nreturn %y",
                      "11 groups");
    }

    void anAddJoinsTheBias() {
        const std::string start = "%x = input f32[3,2]\n%w = constant f32[2,2] [1,2,3,4]\n";
        expectRewrite(fuseLinearAndAdd(),
                      start + "%b = constant f32[2] [1,2]\n%l = linear %x %w %b\n%y = add %l %b alpha=2\nreturn %y",
                      start + "%b = constant f32[2] [3,6]\n%y = linear %x %w %b\nreturn %y");
        expectDecline(fuseLinearAndAdd(),
                      start + "%c = constant f32[3,1] noise 1\n%l = linear %x %w\n%y = add %l %c\nreturn %y",
                      "it adds 3×1");
    }

    void aConstantDivisorBecomesAFactor() {
        expectRewrite(divisionAsProduct(), "%x = input f32[2]\n%c = constant f32[2] [2,-4]\n%y = div %x %c\nreturn %y",
                      "%x = input f32[2]\n%c = constant f32[2] [0.5,-0.25]\n%y = mul %x %c\nreturn %y");
        expectDecline(divisionAsProduct(), "%x = input f32[2]\n%c = constant f32[2] [2,0]\n%y = div %x %c\nreturn %y",
                      "a zero");
    }

    void anActivationMovesBeforeACat() {
        const Pass pass = moveActivationsBeforeCat([](const Node& node) { return node.op->has(Clamps); });
        const std::string start = "%x = input f32[2,2]\n%a = mm %x %x\n%b = linear %x %x\n";
        expectRewrite(pass, start + "%c = cat %a %b\n%y = relu %c\nreturn %y",
                      start + "%p = relu %a\n%q = relu %b\n%y = cat %p %q\nreturn %y");
        expectDecline(pass, start + "%c = cat %a %x\n%y = relu %c\nreturn %y", "x is not a convolution");
    }

    void indicesBecome32Bit() {
        expectRewrite(narrowIndices(),
                      "%x = input f32[3]\n%i = constant i64[2] [2,0]\n%y = index_select %x %i dim=0\nreturn %y",
                      "%x = input f32[3]\n%i = constant i32[2] [2,0]\n%y = index_select %x %i dim=0\nreturn %y");
    }

    void aCpuLayerNormIsCentredFirst() {
        expectRewrite(centreLayerNorms(),
                      "%x = input f32[2,4]\n%y = native_layer_norm %x _ _ normalized_shape=[4] eps=1e-5\nreturn %y",
                      R"(%x = input f32[2,4]
                         %m = aten.mean.dim %x dim=[1] keepdim=true
                         %c = aten.sub.Tensor %x %m
                         %y = native_layer_norm %c _ _ normalized_shape=[4] eps=1e-5
                         return %y)");
    }

    void aCpuCatRunsOnCodes() {
        const std::string start = R"(%x = input i8[4]
                                     %d = dequantize_per_tensor %x quant=i8{0.5@3}
                                     %c = cat %d %d
                                     )";
        expectRewrite(dropCpuQdq(), start + "%q = quantize_per_tensor %c quant=i8{0.5@3}\nreturn %q",
                      "%x = input i8[4]\n%c = cat %x %x\nreturn %c");
        expectDecline(dropCpuQdq(), start + "%q = quantize_per_tensor %c quant=i8{0.25@3}\nreturn %q", "s=0.25");
    }
};

QTEST_GUILESS_MAIN(TestPasses)
#include "test_passes.moc"
