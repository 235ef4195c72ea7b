#pragma once

#include "engine/data/decoded_images.h"
#include "engine/data/preprocessing.h"
#include "engine/data/sample_arrays.h"
#include "engine/data/sample_files.h"
#include "engine/frontends/model.h"

#include <set>

// Calibration and evaluation samples, streamed from files of any kind.
namespace dg {

/// Holding out sets every third sample aside, so that one set both calibrates a program and checks it.
enum class SamplePart { All, Kept, HeldOut };

/// Where samples are, and how to read them.
struct DataSet {
    /// A file or a folder; empty for the model's example input.
    Path path;
    /// An array with a class for each sample. If this is empty, labels come with the samples; if absent, there are
    /// none.
    std::optional<Path> labels = std::nullopt;
    ImageSettings images = {};
    /// Visits the files in an order whose first few come from all over the set. It does not go with labels.
    bool spread = false;
    /// The fingerprints of samples to pass over.
    std::set<size_t> leftOut = {};
    DecodedImagesRef decoded = {};
    SamplePart part = SamplePart::All;
};

struct Sample {
    Tensors inputs;
    /// "cats/3.png", "test.npz #12"
    std::string name;
    /// One for each entry of the batch, or none.
    Ints labels;
};

/// Equal for samples with equal values, whichever files they came from.
size_t fingerprintOf(const Tensors& inputs);

/// Whether one sample keeps all threads busy, so that running more side by side would only take memory.
bool hasLargeTensors(const Graph& graph);

/// Input values for a model. Only the samples that were last asked for are in memory.
class SampleStream {
public:
    SampleStream(const Model& model, const DataSet& data);

    /// Rejects NaN, and names the file.
    std::optional<Sample> next();
    /// As many as are worth running through `graph` side by side; empty at the end.
    /// More than one for each thread lets a faster thread take more.
    std::vector<Sample> nextFew(const Graph& graph, int perThread = 1);
    /// From 0 to 1.
    double progress() const;

    /// The names of the labels, where they came from subfolders.
    const std::vector<std::string>& classes() const { return m_listing.classes; }
    const Warnings& warnings() const { return m_listing.warnings; }

private:
    /// A sample whose images, if it has any, are not decoded yet.
    struct Pending {
        Sample sample;
        std::vector<Path> images = {};
        /// In the order of the files' names, whichever order they are read in.
        size_t position = 0;
        /// The model's own example input has been through its front end.
        bool isExample = false;
    };

    std::optional<Pending> read();
    std::optional<Pending> readAnyPart();
    size_t positionOfFile(size_t opened) const { return opened * m_stride % m_listing.files.size(); }
    std::optional<Pending> listImages();
    Tensor batchOfImages(const std::vector<Path>& files) const;
    Sample decoded(Pending pending) const;
    bool isLeftOut(const Sample& sample) const;
    void openArrays(const Path& file);
    Pending readArrays();
    void addLabels(Sample& sample, int64_t count);

    /// The one whose inputs the files hold.
    Model m_sampled;
    GraphPtr m_graph;
    /// May be empty.
    FrontEnd::Call m_frontEnd;
    bool m_isInOrder;
    Path m_root;
    bool m_wantsLabels;
    std::set<size_t> m_leftOut;
    SamplePart m_part;
    /// From one file that is read to the next, in the order of their names.
    size_t m_stride = 1;
    /// May be null.
    std::shared_ptr<DecodedImages> m_decoded;
    SampleFiles m_listing;
    Preprocessing m_preprocessing;
    std::optional<Tensors> m_standIn;
    std::optional<ArraySamples> m_arrays;
    size_t m_opened = 0;
    int64_t m_readOfFile = 0;
    /// From the array of the whole set, or else of the present file.
    Ints m_labels;
    size_t m_labelsUsed = 0;
};

/// A hash of the names, sizes and times of the sample files at a path. Zero if there are none.
size_t stampOfSamples(const Path& path);

/// Samples as they were at one time, which makes them a part of a cache's key.
struct SampleSource {
    /// Rejects samples whose files have changed since.
    SampleStream open(bool spread = false) const;
    bool operator==(const SampleSource&) const = default;

    ModelPtr model;
    /// Empty for the model's example input.
    Path path;
    ImageSettings images;
    size_t stamp = 0;
    std::set<size_t> leftOut = {};
    DecodedImagesRef decoded = {};
    SamplePart part = SamplePart::All;
};

/// Rejects a file that holds more than one sample.
Tensors readInputs(const Model& model, const Path& path, const ImageSettings& images = {});

/// The shapes that a file's arrays give to the model's dynamic inputs, where they differ from the present ones.
InputShapes shapesIn(const Model& model, const Path& path);

/// The model's example input, or else seeded noise.
Tensors defaultInputs(const Model& model);

} // namespace dg
