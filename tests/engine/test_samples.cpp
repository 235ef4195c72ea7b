#include "tests/support.h"

#include "engine/data/samples.h"

using namespace dg;
using namespace dg::test;

class TestSamples : public QObject {
    Q_OBJECT
    std::optional<TemporaryFolder> m_folder;

    Path at(const std::string& name) const { return m_folder->path() / name; }

    Path saved(const std::string& name, ByteView bytes) const {
        std::filesystem::create_directories(at(name).parent_path());
        writeFile(at(name), bytes);
        return at(name);
    }

    static Tensor pairs(const Floats& values) { return Tensor::of({DType::F32, {std::ssize(values) / 2, 2}}, values); }

    /// Each sample as "first value:label", and then the warnings.
    static std::string streamed(const DataSet& data, const char* inputs = "%x = input f32[1,2]") {
        SampleStream stream(*modelOf(std::string(inputs) + "\nreturn %x"), data);
        Names parts;
        while (const auto sample = stream.next())
            parts.push_back(join(sample->inputs, ",",
                                 [](const Tensor& input) { return fmt::format("{:.3g}", input.doubles()[0]); }) +
                            join(sample->labels, "", [](int64_t label) { return fmt::format(":{}", label); }));
        return join(parts, " ") +
               join(stream.warnings(), "", [](const Warning& warning) { return " | " + warning.message; });
    }

    static Tensor prepared(const Path& file, const ImageSettings& settings,
                           const std::string& type = "f32[1,3,12,12]") {
        return readInputs(*modelOf("%x = input " + type + "\nreturn %x"), file, settings).front();
    }

private slots:
    void init() { m_folder.emplace(); }

    void imagesArePreparedAsTorchvisionDoes() {
        const NamedTensors expected = readArrays(fixture("images/expected.npz"));
        QVERIFY(expected.size() >= 16);
        for (const auto& [name, tensor] : expected) {
            const Floats found =
                             prepared(fixture("images/" + name), {{"resize", "14"}, {"mean", "0.5"}, {"std", "0.25"}})
                                 .doubles(),
                         wanted = tensor.doubles();
            for (size_t i = 0; i < wanted.size(); ++i)
                QVERIFY2(std::fabs(found[i] - wanted[i]) * 0.25 * 255 <= 1.001, name.c_str());
        }
    }

    void theModelsInputDecidesTheLayout() {
        const Path file = fixture("images/rgb.png");
        const Floats planes = prepared(file, {}).doubles(),
                     bytes = prepared(file, {{"channels", "BGR"}}, "u8[12,12,3]").doubles();
        for (size_t i = 0; i < planes.size(); ++i)
            QCOMPARE(bytes[i % 144 * 3 + 2 - i / 144], std::round(planes[i] * 255));
    }

    void badImagesAndSettingsNameTheCause() {
        const auto errorFor = [&](const Path& file, const ImageSettings& settings = {},
                                  const char* type = "f32[1,3,12,12]") {
            return errorOf([&] { prepared(file, settings, type); });
        };
        const Path good = fixture("images/rgb.png");
        for (const char* name : {"rgb.png", "rgb.jpg", "stray_bytes.jpg", "progressive.jpeg"}) {
            const Bytes whole = readFile(fixture("images") / name);
            VERIFY_CONTAINS(errorFor(saved(name, ByteView(whole).first(whole.size() - 60))), "cannot be read");
        }
        VERIFY_CONTAINS(errorFor(saved("page.jpg", asBytes("<html>"))), "page.jpg: this is neither a PNG nor a JPEG");
        VERIFY_CONTAINS(errorFor(good, {{"resize", "8"}}), "but the model takes 12×12");
        VERIFY_CONTAINS(errorFor(good, {{"resize", "99999x99999"}}), "outside the limit");
        VERIFY_CONTAINS(errorFor(good, {{"mean", "0,5"}}), "must be one number or three");
        VERIFY_CONTAINS(errorFor(good, {{"std", "0"}}), "one positive number");
        VERIFY_CONTAINS(errorFor(good, {{"size", "1"}}), "'size' is not an image setting");
        VERIFY_CONTAINS(errorFor(good, {{"mean", "1 2 3"}}, "f32[1,1,8,8]"), "the model takes grey images");
        VERIFY_CONTAINS(errorFor(good, {}, "f32[1,40]"), "the model takes 1×40 f32");
    }

    void subfoldersGiveLabels() {
        saved("pets/dog/a.npy", writeNpy(pairs({3, 0, 4, 0})));
        saved("pets/cat/deeper/b.npy", writeNpy(pairs({1, 0})));
        saved("pets/.ipynb_checkpoints/c.npy", {});
        saved("pets/cat/Thumbs.db", {});
        COMPARE_TEXT(streamed({at("pets/"), Path()}), "1:0 3:1 4:1");
        COMPARE_TEXT(streamed({at("pets")}), "1 3 4");
        saved("pets/cat/d.webp", {});
        VERIFY_CONTAINS(streamed({at("pets")}), "Left out 1 image");

        saved("numbers/2/a.npy", writeNpy(pairs({2, 0})));
        saved("numbers/10/a.npy", writeNpy(pairs({10, 0})));
        VERIFY_CONTAINS(streamed({at("numbers"), Path()}),
                        "10:10 2:2 | The subfolders' numbers are taken as the labels");
    }

    void imagesFillBatches() {
        for (const char* name : {"a/1.png", "b/1.PNG", "b/2.png"}) saved(name, readFile(fixture("images/rgb.png")));
        const std::string text = streamed({m_folder->path(), Path(), {{"mean", "0"}}}, "%x = input f32[2,3,4,4]");
        VERIFY_CONTAINS(text, ":0:1 | Left out the last 1 image");
        VERIFY_CONTAINS(streamed({m_folder->path()}, "%x = input f32[1,3,4,4]"), "values from 0 to 1");
    }

    void arraysGiveLabels() {
        const Tensor x = pairs({1, 0, 2, 0}), y = Tensor::ofInts(DType::I64, {7, 5});
        COMPARE_TEXT(streamed({saved("named.npz", writeNpz({{"labels", y}, {"images", x}})), Path()}), "1:7 2:5");
        COMPARE_TEXT(streamed({saved("pair.npz", writeNpz({{"arr_0", x}, {"arr_1", y}})), Path()}), "1:7 2:5");
        COMPARE_TEXT(streamed({saved("x.npy", writeNpy(x)), saved("hot.npy", writeNpy(pairs({0, 1, 1, 0})))}),
                     "1:1 2:0");
        VERIFY_CONTAINS(streamed({saved("regression.npz", writeNpz({{"x", x}, {"y", pairs({0.3, 1, 2, 0})}})), Path()}),
                        "1 2 | Not used: labels must be");
        for (const auto& [labels, message] :
             {std::pair(Ints{1}, "x.npy #1 has no label"), {Ints{1, 2, 3}, "there are 3 labels, but 2 samples"}})
            VERIFY_CONTAINS(errorOf([&, labels = labels] {
                                streamed({at("x.npy"), saved("y.npy", writeNpy(Tensor::ofInts(DType::I64, labels)))});
                            }),
                            message);

        saved("set/labels.npy", writeNpy(y));
        saved("set/s10.npy", writeNpy(pairs({10, 0})));
        saved("set/s11.npy", writeNpy(pairs({11, 0})));
        COMPARE_TEXT(streamed({at("set"), Path()}), "10:7 11:5");
        std::filesystem::rename(at("set/s11.npy"), at("set/s9.npy"));
        VERIFY_CONTAINS(streamed({at("set"), Path()}), "10 11 | The labels are not used: s10.npy comes before s9.npy");
    }

    void listsAndRawFilesHoldSamples() {
        COMPARE_TEXT(
            streamed({saved("list.npz", writeNpz({{"arr_0", pairs({1, 0})}, {"arr_1", pairs({2, 0, 3, 0})}}))}),
            "1 2 3");
        const Path raw = saved("raw.bin", pairs({1, 2, 3, 4, 5, 6}).bytes());
        COMPARE_TEXT(streamed({raw}), "1 3 5");
        COMPARE_TEXT(streamed({raw}, "%x = input f32[2]\n%y = input f32[1]"), "1,3 4,6");
        VERIFY_CONTAINS(errorOf([&] { streamed({raw}, "%x = input f32[4,6]"); }),
                        "holds 24 bytes, but a sample takes 96 (4×6 f32). It looks like a narrower type");
    }

    void aMismatchNamesBothShapesAndTheLikelyCause() {
        const auto errorFor = [&](const Shape& given, const char* input) {
            return errorOf([&] { streamed({saved("x.npy", writeNpy(Tensor(Type{DType::F32, given})))}, input); });
        };
        VERIFY_CONTAINS(errorFor({5, 3, 9, 9}, "%x = input f32[1,3,8,8]"),
                        "is 5×3×9×9, but the model takes 1×3×8×8. Its images have another size");
        VERIFY_CONTAINS(errorFor({5, 3, 8, 8}, "%x = input f32[1,8,8,3]"), "It looks channels-first");
        VERIFY_CONTAINS(errorFor({5, 1, 8, 8}, "%x = input f32[1,3,8,8]"), "another number of channels");
        VERIFY_CONTAINS(errorFor({5, 64}, "%x = input f32[1,1,8,8]"), "An axis may be missing");
        VERIFY_CONTAINS(errorFor({5, 4}, "%x = input f32[2,4]"), "do not fill whole batches");
        VERIFY_CONTAINS(errorOf([&] { streamed({saved("nan.npy", writeNpy(pairs({1, 2, 3, NAN})))}); }),
                        "nan.npy #1 holds NaN");
    }

    void aStackIsReadAsItIsNeeded() {
        const Path file = saved("stack.npy", writeNpy(Tensor(Type{DType::F32, {3, 100000}})));
        SampleStream stream(*modelOf("%x = input f32[100000]\nreturn %x"), {file});
        QVERIFY(stream.next());
        QCOMPARE(stream.progress(), 1.0 / 3);
        std::filesystem::resize_file(file, 500000);
        VERIFY_CONTAINS(errorOf([&] { stream.next(); }), "stack.npy: cannot read the file: it has been cut short");
    }
};

QTEST_GUILESS_MAIN(TestSamples)
#include "test_samples.moc"
