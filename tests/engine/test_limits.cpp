#include "tests/support.h"

#include "engine/containers/pickle.h"
#include "engine/containers/zip.h"
#include "engine/ir/builder.h"
#include "engine/support/limits.h"
#include "engine/teach/lesson.h"

#include <QScopedValueRollback>
#include <zip.h>

using namespace dg;
using namespace dg::test;

class TestLimits : public QObject {
    Q_OBJECT
    TemporaryFolder m_folder;
    const std::string m_brackets = std::string(1'000'000, '[');

    Path saved(const std::string& name, std::string_view bytes) const {
        writeFile(m_folder.path() / name, asBytes(bytes));
        return m_folder.path() / name;
    }

    Path deflated(const std::string& name, const char* member, const std::string& bytes) const {
        zip_t* archive = zip_open((m_folder.path() / name).c_str(), ZIP_CREATE, nullptr);
        zip_file_add(archive, member, zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
        zip_close(archive);
        return m_folder.path() / name;
    }

    static std::string errorOpening(const Path& path) {
        return errorOf([&] { openModel(path); });
    }

    static std::string npyHeader(const std::string& shape) {
        const std::string header = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({})}}\n", shape);
        std::string file("\x93NUMPY\x02\x00", 8);
        for (const int shift : {0, 8, 16, 24}) file += static_cast<char>(header.size() >> shift);
        return file + header;
    }

private slots:
    void aZipBombIsNotExpanded() {
        const std::string blank(40'000'000, ' '); // NOLINT(bugprone-string-constructor)
        VERIFY_CONTAINS(errorOpening(deflated("bomb.pt2", "m/models/model.json", blank)),
                        "'m/models/model.json' expands to 40 MB, more than 250 times");

        // Read a sample at a time, the same bytes do no harm.
        const Path stack = deflated("bomb.npz", "x.npy", npyHeader("100, 100000") + blank);
        VERIFY_CONTAINS(errorOf([&] { readArrays(stack); }), "more than 250 times");
        QCOMPARE(arraysIn(stack).front().open()(400'000).size(), 400'000);
    }

    void anArchiveIsRefusedByTheSizesInItsIndex() {
        std::string archive(asText(writeZip({{"a", {1}}, {"b", {2}}})));
        for (size_t at = 0; (at = archive.find("PK\1\2", at + 1)) != std::string::npos;) archive[at + 27] = '\xF0';
        VERIFY_CONTAINS(errorOpening(saved("index.pt2", archive)), "the archive expands to 8");
    }

    void aMillionBracketsAreRefused() {
        VERIFY_CONTAINS(errorOpening(deflated("deep.pt2", "m/models/model.json", m_brackets)),
                        "nests more than 128 deep");
        VERIFY_CONTAINS(errorOf([&] { valueOrThrow(readRecipe(saved("deep.json", m_brackets))); }), "nests too deeply");
        saved("lesson.json", R"({"format": 1})");
        VERIFY_CONTAINS(
            errorOf([&] { valueOrThrow(readLesson(saved("lesson.md", "## P\n```lesson\n" + m_brackets + "\n```"))); }),
            "nests too deeply");
        VERIFY_CONTAINS(errorOf([&] { readNpy(asBytes(npyHeader(m_brackets))); }), "the limit is 65536");
        VERIFY_CONTAINS(errorOf([] { Pickle(asBytes(std::string(1'000'000, '('))); }), "nests more than 32 deep");
        const std::string lists = std::string(1'000'000, ']') + std::string(999'999, 'a') + ".";
        VERIFY_CONTAINS(errorOf([&] { readArrays(deflated("deep.pt", "t/data.pkl", lists)); }),
                        "nests more than 32 deep");
        std::string graphs;
        for (int depth = 0; depth < 1'000'000; ++depth) graphs += "%x = delegate body=(";
        VERIFY_CONTAINS(errorOf([&] { parseGraph(graphs); }), "nest more than 16 deep");
    }

    void bracketsInTextDoNotNest() {
        COMPARE_TEXT(errorOf([&] { limits::checkJson("[\"\\\"" + m_brackets + "\"]"); }), "");
    }

    void aRecipeWithTooManyKeysIsRefused() {
        std::string text = R"({"format": 1, "options": {"a": 1)";
        for (int key = 0; key < 20'000; ++key) text += fmt::format(", \"{}\": 1", key);
        VERIFY_CONTAINS(errorOf([&] { valueOrThrow(readRecipe(saved("wide.json", text + "}}"))); }), "too many keys");
    }

    void absurdShapesAreNamed() {
        const auto errorCompiling = [](const std::string& type) {
            return errorOf([&] {
                compiled(std::make_shared<const Model>(
                    Model{.graph = share(parseGraph("%x = input " + type + "\n%y = relu %x\nreturn %y"))}));
            });
        };
        VERIFY_CONTAINS(errorCompiling("f32[4000000000,4000000000]"), "has more than 4294967296 elements");
        VERIFY_CONTAINS(errorCompiling("f32[65536,65536]"), "f32[65536,65536] needs 17.2 GB, and the limit is 8 GiB");
        VERIFY_CONTAINS(errorCompiling("f32[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]"), "17 axes");
        VERIFY_CONTAINS(errorOf([] { readNpy(asBytes(npyHeader("100000, 40000"))); }), "cut short");
    }

    void attributesAreCheckedBeforeAKernelSeesThem() {
        const auto errorIn = [](const std::string& op) {
            return errorOf(
                [&] { parseGraph("%x = input i8[1,4,4,1]\n%q = input i8[1,4,4,1]{1@0}\n%y = " + op + "\nreturn %y"); });
        };
        VERIFY_CONTAINS(errorIn("stack _ %x"), "an operand is missing");
        VERIFY_CONTAINS(errorIn("tfl.RELU %q quant=i8{0@0}"), "scale 0 is not a positive number");
        VERIFY_CONTAINS(errorIn("tfl.SOFTMAX %q beta=-1 quant=i8{0.00390625@-128}"), "beta must be positive");
        VERIFY_CONTAINS(errorIn("tosa.AVG_POOL2D %x kernel=[2,2] input_zp=300"), "zero point 300 does not fit");
        const std::string pool = "tfl.AVERAGE_POOL_2D %q filter_h=1 filter_w=1 stride_h=1 stride_w=1 pad=";
        VERIFY_CONTAINS(errorIn(pool + "[1]"), "must hold 4 values");
        VERIFY_CONTAINS(errorIn(pool + "[1,0,0,0]"), "as large as the kernel");
    }

    void aGraphStopsGrowingAtTheLimit() {
        const QScopedValueRollback<int64_t> lowered(limits::nodes, 2);
        COMPARE_TEXT(errorOf([] { parseGraph("%x = input f32[1]\n%y = relu %x\nreturn %y"); }), "");
        VERIFY_CONTAINS(errorOf([] { parseGraph("%x = input f32[1]\n%y = relu %x\n%z = relu %y\nreturn %z"); }),
                        "more than 2 nodes");
    }
};

QTEST_GUILESS_MAIN(TestLimits)
#include "test_limits.moc"
