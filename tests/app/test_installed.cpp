// What the manual tells users to type, and what is installed.
#include "engine/containers/npy.h"
#include "engine/formats/tosa/tosa.h"
#include "engine/ir/text_form.h"
#include "tests/app/shell.h"
#include "views/document/document.h"

using namespace dg;
using namespace dg::test;

class TestInstalled : public QObject {
    Q_OBJECT
    TemporaryFolder m_folder;

    static Names blocksIn(const char* page, const std::string& language) {
        const std::string text(asText(readFile(sourceFolder() / page))), opening = "```" + language + "\n";
        Names blocks;
        for (size_t at = 0; (at = text.find(opening, at)) != std::string::npos;) {
            at += opening.size();
            blocks.push_back(text.substr(at, text.find("```", at) - at));
        }
        return blocks;
    }

    std::string run(const std::string& script) const {
        const ShellOutcome outcome = shell(m_folder.path(), script);
        if (outcome.status != 0) QTest::qFail((script + "\n" + outcome.output).c_str(), __FILE__, __LINE__);
        return outcome.output;
    }

    void buildAgainstTheLibrary(const std::string& name, const std::string& source) const {
        std::filesystem::create_directory(m_folder.path() / name);
        writeFile(m_folder.path() / name / "CMakeLists.txt", asBytes(blocksIn("docs/library.md", "cmake").at(0)));
        writeFile(m_folder.path() / name / "main.cpp", asBytes(source));
        run(fmt::format("cmake -S {0} -B {0}/build -G Ninja -DCMAKE_PREFIX_PATH=$PWD/prefix; cmake --build {0}/build",
                        name));
    }

private slots:
    void initTestCase() {
        std::filesystem::create_directory_symlink(program("..").lexically_normal(), m_folder.path() / "build");
        std::filesystem::create_directory_symlink(sourceFolder(), m_folder.path() / "source");
        run("ln -s source/resources .; cmake --install build --prefix $PWD/prefix");
    }

    void theInstalledWindowFindsItsLessonsAndExamples() {
        run("prefix/bin/delegraph prefix/share/delegraph/lessons/05-partitions.md --screenshot lesson.png");
        run("cd prefix/share; ls applications/*.desktop metainfo/*.xml mime/packages/*.xml icons/hicolor/*/apps/*");
    }

    /// Here, as a sanitizer brings an allocator of its own.
    void runningOutOfMemoryIsAnError() {
        writeFile(m_folder.path() / "one.npy", writeNpy(Tensor(Type{DType::F32, {1, 1}})));
        writeFile(m_folder.path() / "large.tosa",
                  writeTosa(parseGraph("%x = input f32[1,1]\n%y = tosa.TILE %x multiples=[40000,40000]\nreturn %y")));
        const ShellOutcome outcome =
            shell(m_folder.path(),
                  "ulimit -v 4194304; prefix/bin/delegraph-cli run large.tosa --input one.npy --output out.npz");
        QCOMPARE(outcome.status, 1);
        VERIFY_CONTAINS(outcome.output, "needs 6.4 GB, and there is not that much memory");
    }

    void manPagesAndCompletionFollowTheFlags() {
        const std::string page = run("zcat prefix/share/man/man1/delegraph-cli.1.gz");
        for (const char* part : {".SS explain", R"(\-\-max\-partitions\fR \fI\&N\fR)", R"(\-\-drop\-partition)"})
            VERIFY_CONTAINS(page, part);
        const auto completed = [&](const std::string& words) {
            return run(fmt::format("set -- {}; . prefix/share/bash-completion/completions/$1; COMP_WORDS=(\"$@\"); "
                                   "COMP_CWORD=$(($# - 1)); _$1; echo ${{COMPREPLY[*]}}",
                                   words));
        };
        COMPARE_TEXT(completed("delegraph-cli com"), "compile compare\n");
        COMPARE_TEXT(completed("delegraph-cli compile m.pt2 --conv"), "--converted\n");
        COMPARE_TEXT(completed("delegraph m.pt2 --target imx"), "imxrt700\n");
    }

    void theManualsProjectLinksTheLibraryAndExplainsAModel() {
        buildAgainstTheLibrary("manual", blocksIn("docs/library.md", "cpp").at(0));
        const std::string output = run("manual/build/explain resources/examples/gelu_classifier.pt2");
        VERIFY_CONTAINS(output, "Neutron has no gelu operator");
        VERIFY_CONTAINS(output, "1 on the U55");
    }

    void theLibraryAssessesAndRefusesToExportWhatIsNotRight() {
        buildAgainstTheLibrary("assessor", std::string(asText(readFile(fixture("library_assessor.cc")))));
        COMPARE_TEXT(run("assessor/build/explain resources/examples/digits.json"), "1 relu refused 2");
    }

    void theLibraryTheCommandLineAndTheWindowGiveTheSameWarnings() {
        const Path project = m_folder.path() / "warned.json";
        const Recipe recipe{.cpu = {"nothing"},
                            .forced = {"gelu"},
                            .cures = {"conv2d=int16"},
                            .calibratesOnExample = true,
                            .acceptsLoss = true};
        saveProject(project, {example("gelu_classifier"), recipe});
        writeFile(m_folder.path() / "loud.npy",
                  writeNpy(Tensor::of({DType::F32, {1, 3, 32, 32}}, Floats(3 * 32 * 32, 50))));
        buildAgainstTheLibrary("warner", std::string(asText(readFile(fixture("library_warnings.cc")))));
        run("warner/build/explain warned.json loud.npy > library.txt");
        COMPARE_TEXT(run("cut -d: -f1 library.txt | uniq | xargs"), "calibration cure pin clipped export\n");
        COMPARE_TEXT(run("cut -d' ' -f2- library.txt"),
                     run("{ delegraph-cli simulate warned.json --input loud.npy; delegraph-cli compile warned.json "
                         "--out from_cli; } 2>&1 >/dev/null | cut -d' ' -f2- | awk '!seen[$0]++'"));

        Document document({});
        document.open(example("gelu_classifier"), recipe);
        QTRY_VERIFY_WITH_TIMEOUT(!document.runningJob(), 60000);
        std::string shown;
        for (const Message& message : document.messages())
            if (message.kind == Message::Kind::Warning) shown += message.text.toStdString() + "\n";
        COMPARE_TEXT(shown, run("grep -v '^clipped\\|^export' library.txt | cut -d' ' -f2-"));
    }

    void eachCallOfTheLibraryWorks() {
        writeFile(m_folder.path() / "in.npy", writeNpy(Tensor::noise({DType::F32, {1, 3, 32, 32}}, 9)));
        buildAgainstTheLibrary("all", std::string(asText(readFile(fixture("library_user.cc")))));
        COMPARE_TEXT(run("all/build/explain resources/examples/gelu_classifier.pt2; test -s out.npz"),
                     "imxrt700\nconv2d gelu aten.gelu.default unsupported-op\n3 2\n1 1 1\npartition_0.tflite\n"
                     "absent.pt2: there is no such file\nthe recipe: 'cpu' must be a list, found string\n");
    }
};

QTEST_GUILESS_MAIN(TestInstalled)
#include "test_installed.moc"
