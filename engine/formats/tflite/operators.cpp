#include "engine/formats/tflite/operators.h"

#include "engine/ops/tflite/tflite.h"
#include "engine/support/text.h"

namespace dg::tflite_wire {

const std::vector<OperatorRow>& operatorRows() {
    using enum FlatField::Kind;
    using namespace tfl;
    static const std::vector<OperatorRow> rows = [] {
        const FlatField valid{"padding", 0, Byte, 0, 1}, strideW{"stride_w", 1}, strideH{"stride_h", 2};
        const auto off = [](std::string_view name, int slot) { return FlatField{name, slot, Byte, 0, 0}; };
        const FlatField keepDims{"keep_dims", 0, Flag};
        const auto unfused = [&](int slot) { return off("fused activation", slot); };
        const FlatFields pool{valid, strideW, strideH, {"filter_w", 3}, {"filter_h", 4}, unfused(5)};
        return std::vector<OperatorRow>{
            {&kAdd, 0, 2, 11, {unfused(0)}},
            {&kAveragePool, 1, 2, 5, pool},
            {&kConcatenation, 2, 2, 10, {{"axis", 0}, unfused(1)}},
            {&kConv,
             3,
             3,
             1,
             {valid, strideW, strideH, unfused(3), {"dilation_w", 4, Int, 1}, {"dilation_h", 5, Int, 1}}},
            {&kDepthwiseConv,
             4,
             3,
             2,
             {valid,
              strideW,
              strideH,
              {"depth_multiplier", 3},
              unfused(4),
              {"dilation_w", 5, Int, 1},
              {"dilation_h", 6, Int, 1}}},
            {&kDequantize, 6, 2},
            {&kFullyConnected,
             9,
             6,
             8,
             {unfused(0), off("weights format", 1), off("keep_num_dims", 2), off("asymmetric", 3)}},
            {&kLogistic, 14, 2},
            {&kMaxPool, 17, 2, 5, pool},
            {&kMul, 18, 3, 21, {unfused(0)}},
            {&kRelu, 19, 2},
            {&kReluN1To1, 20, 1},
            {&kRelu6, 21, 2},
            {&kReshape, 22, 1, 0, {}, {"shape"}},
            {&kResizeBilinear, 23, 3, 15, {{"align_corners", 2, Flag}, {"half_pixel_centers", 3, Flag}}, {"size"}},
            {&kSoftmax, 25, 2, 9, {{"beta", 0, Float}}},
            {&kTanh, 28, 2},
            {&kPad, 34, 2, 22, {}, {"paddings"}},
            {&kTranspose, 39, 2, 26, {}, {"perm"}},
            {&kMean, 40, 2, 27, {keepDims}, {"axes"}},
            {&kSub, 41, 2, 28, {unfused(0)}},
            {&kExp, 47, 2},
            {&kPrelu, 54, 1},
            {&kMaximum, 55, 2, 39},
            {&kMinimum, 57, 2, 39},
            {&kPadV2, 60, 2, 43, {}, {"paddings"}},
            {&kSlice, 65, 2, 48, {}, {"begin", "size"}},
            {&kTransposeConv, 67, 3, 49, {valid, strideW, strideH, unfused(3)}, {"output_shape"}, 0},
            {&kLog, 73, 2},
            {&kSum, 74, 2, 27, {keepDims}, {"axes"}},
            {&kRsqrt, 76, 2},
            {&kReduceMax, 82, 2, 27, {keepDims}, {"axes"}},
            {&kReduceMin, 89, 2, 27, {keepDims}, {"axes"}},
            {&kResizeNearest, 97, 2, 74, {off("align_corners", 0), off("half_pixel_centers", 1)}, {"size"}},
            {&kLeakyRelu, 98, 2, 75, {{"alpha", 0, Float}}},
            {&kMirrorPad, 100, 2, 77, {off("mode", 0)}, {"paddings"}},
            {&kAbs, 101, 2},
            {&kQuantize, 114, 1},
            {&kHardSwish, 117, 1},
            {&kBatchMatmul, 126, 2, 101, {off("adj_x", 0), off("adj_y", 1)}},
            {&kRelu0To1, 152, 1},
            // These are only read.
            {&kSvdf, 27, 3, 6, {{"rank", 0}, {"activation", 1, Byte}}},
            {&kGather, 36, 2, 23, {{"axis", 0}, {"batch_dims", 1, Int, 0, 0}}},
            {&kDiv, 42, 2, 29, {unfused(0)}},
            {&kLstm, 44, 1, 71, {{"cell activation", 0, Byte, 0, 4}, {"cell_clip", 1, Float}, {"time_major", 3, Flag}}},
            {&kStridedSlice,
             45,
             2,
             32,
             {{"begin_mask", 0},
              {"end_mask", 1},
              {"ellipsis_mask", 2},
              {"new_axis_mask", 3},
              {"shrink_axis_mask", 4},
              off("offset", 5)},
             {"begin", "end", "strides"}},
            {&kSplit, 49, 2, 35, {{"num_splits", 0}}, {"axis"}, 0},
            {&kCast, 53, 1},
            {&kArgMax, 56, 2, 40, {}, {"axis"}},
            {&kNeg, 59, 1},
            {&kSqrt, 75, 1},
            {&kPack, 83, 2, 59, {{"axis", 1}}},
            {&kUnpack, 88, 2, 64, {{"axis", 1}}},
            {&kSplitV, 102, 2, 79, {}, {"sizes", "axis"}},
        };
    }();
    return rows;
}

std::string operatorName(int code) {
    static const auto names = split(
        "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR "
        "FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC "
        "LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX "
        "SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD "
        "UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
        "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE "
        "BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL "
        "LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT "
        "RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT "
        "UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR "
        "LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK "
        "ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 "
        "NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL PLACEHOLDER CUMSUM CALL_ONCE "
        "BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE "
        "REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL "
        "BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD "
        "UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT",
        ' ');
    return code >= 0 && code < std::ssize(names) ? names[code] : fmt::format("OPERATOR_{}", code);
}

} // namespace dg::tflite_wire
