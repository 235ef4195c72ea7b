#include "engine/data/audio.h"

#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/support/text.h"

#include <sndfile.h>

namespace dg {
namespace {

class Sound {
public:
    explicit Sound(const Path& file) : m_file(sf_open(file.c_str(), SFM_READ, &m_info), sf_close) {
        if (!m_file) reject("this is no WAV or FLAC file that can be read: {}", sf_strerror(nullptr));
    }

    const SF_INFO& info() const { return m_info; }

    /// From -1 to 1, a row for each moment.
    Tensor read(int64_t first, int64_t count) {
        Tensor moments(Type{DType::F32, {count, m_info.channels}});
        const int64_t present = std::min<int64_t>(count, m_info.frames - first);
        const bool isThere = first == m_position || sf_seek(m_file.get(), first, SEEK_SET) == first;
        if (!isThere || sf_readf_float(m_file.get(), moments.edit<float>().data(), present) != present)
            reject("the sound is cut short or damaged");
        m_position = first + present;
        return moments;
    }

private:
    SF_INFO m_info{};
    std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> m_file;
    int64_t m_position = 0;
};

/// Time runs along its longest axis.
StoredArray framesFor(const Node& input, const Path& file, const AudioSettings& settings) {
    const Type& type = input.type();
    if ((!isFloat(type.dtype) && (type.dtype != DType::I16 || type.quant)) || type.rank() == 0 || type.count() == 0)
        reject("this is sound, but the model takes {}", typeLabel(type));
    const int64_t length = std::ranges::max(type.shape), channels = type.count() / length;
    const bool isInterleaved = type.shape.back() != length;
    const SF_INFO info = Sound(file).info();
    if (info.samplerate != settings.rate)
        reject("the sample rate is {0} Hz, but {1} Hz is expected. Resample it, or give --audio rate={0} if that is "
               "the model's",
               info.samplerate, settings.rate);
    if (info.channels != channels)
        reject("the sound has {}, but the model takes {}, which is {} of {} values", counted(info.channels, "channel"),
               typeLabel(type), counted(channels, "channel"), length);
    if (info.frames < 1) reject("the file holds no sound");

    const int64_t hop = settings.hop > 0 ? settings.hop : length;
    Type stacked = type;
    stacked.shape.insert(stacked.shape.begin(), std::max<int64_t>(info.frames - length, 0) / hop + 1);
    const auto open = [=]() -> ByteStream {
        return [=, sound = std::make_shared<Sound>(file), done = std::make_shared<int64_t>()](size_t) {
            Tensor frame = sound->read(hop * (*done)++, length);
            if (!isFloat(type.dtype))
                for (float& value : frame.edit<float>()) value = std::clamp(value * 32768, -32768.0F, 32767.0F);
            frame = (isInterleaved ? frame : kernels::permute(frame, {1, 0})).to(type.dtype);
            return Bytes(frame.bytes().begin(), frame.bytes().end());
        };
    };
    return {input.name, stacked, open};
}

} // namespace

StoredArrays framesIn(const Path& file, const Model& model) {
    const Graph& graph = *model.graph;
    const auto isData = [&](NodeId input) { return !edge::isCarried(graph, input); };
    if (const auto count = std::ranges::count_if(graph.inputs, isData); count != 1)
        reject("this is sound, but the model takes {}. If the others are state, give --sequence or --feed-back",
               counted(count, "input"));
    StoredArrays arrays;
    for (const NodeId id : graph.inputs) {
        const Node& input = graph.node(id);
        const auto zeros = [type = input.type()] { return streamOf(Tensor(type).bytes()); };
        arrays.push_back(isData(id) ? framesFor(input, file, model.audio)
                                    : StoredArray{input.name, input.type(), zeros});
    }
    return arrays;
}

} // namespace dg
