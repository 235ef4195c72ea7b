// What users of a release rely on. tests/fixtures/releases holds what each wrote, and what its manual showed; those
// files never change. test_installed builds a program that was written against its header.
#include "tests/app/shell.h"
#include "tests/support.h"

#include "engine/teach/lesson.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

using namespace dg;
using namespace dg::test;

class TestPromises : public QObject {
    Q_OBJECT
    TemporaryFolder m_folder;

    static Path released(const std::string& name) { return fixture("releases/0.1.0/" + name); }

    /// As "cpu[].reasons[].rule", with the kind of value after a colon.
    static void collectKeys(const QJsonValue& value, const QString& path, QSet<QString>& keys) {
        constexpr const char* kKinds[] = {"null", "flag", "number", "text", "list", "object"};
        keys << path + ":" + kKinds[value.type()];
        for (const QJsonValue& item : value.toArray()) collectKeys(item, path + "[]", keys);
        const QJsonObject object = value.toObject();
        for (const QString& key : object.keys()) collectKeys(object[key], path + "." + key, keys);
    }

private slots:
    void initTestCase() {
        std::filesystem::create_directory_symlink(sourceFolder() / "resources", m_folder.path() / "resources");
        std::filesystem::create_directory_symlink(fixture(""), m_folder.path() / "fixtures");
        writeFile(m_folder.path() / "in.npy", writeNpy(Tensor::noise({DType::F32, {1, 3, 32, 32}}, 9)));
        writeFile(m_folder.path() / "samples.npy", writeNpy(Tensor::noise({DType::F32, {7, 3, 32, 32}}, 1)));
    }

    void aProjectOpensWhole() {
        const Project project = valueOrThrow(readProject(released("every_key.json")));
        QCOMPARE(project.model, released("model.pt2"));
        QVERIFY(project.recipe ==
                (Recipe{.target = "imxrt700",
                        .calibration = released("data/samples.npz"),
                        .options = {{"observer", "minmax"}, {"integer_io", "true"}},
                        .cpu = {"conv2d_3", "op:mean"},
                        .skippedPasses = {"fold-batch-norm"},
                        .remedies = {"silu"},
                        .shapes = {{"x", {4, 3, 32, 32}}},
                        .forced = {"op:upsample_nearest2d"},
                        .dropped = {"linear"},
                        .cures = {"module:head=int16", "relu=range:0:6"},
                        .evaluation = released("data/val"),
                        .labels = released("data/val_labels.npy"),
                        .images = {{"resize", "256"}, {"mean", "0.485, 0.456, 0.406"}, {"std", "0.229, 0.224, 0.225"}},
                        .memoryBudget = 512000}));
    }

    void aLessonOpensWithItsSteps() {
        const Lesson lesson = valueOrThrow(readLesson(released("lesson.md")));
        QCOMPARE(lesson.pages.size(), 2);
        const ModelPtr model = openModel(example("keyword_spotter"));
        for (const auto& page : lesson.pages)
            QVERIFY(compiled(model, page.scene.project.recipe)->step(page.scene.step));
    }

    /// In the file's order, since later ones read what earlier ones wrote.
    void commandsKeepTheirStatusesAndKeys() {
        const QJsonArray commands =
            QJsonDocument::fromJson(std::string(asText(readFile(released("commands.json")))).c_str()).array();
        QVERIFY(commands.size() > 40);
        for (const QJsonValue& command : commands) {
            const std::string line = command["run"].toString().toStdString();
            const ShellOutcome outcome = shell(m_folder.path(), fmt::format("({}) 2>errors.txt", line));
            QVERIFY2(
                outcome.status == command["status"].toInt(),
                fmt::format("{} gave {}: {}", line, outcome.status, asText(readFile(m_folder.path() / "errors.txt")))
                    .c_str());
            QSet<QString> keys;
            collectKeys(QJsonDocument::fromJson(outcome.output.c_str()).object(), "", keys);
            for (const QString& key : command["keys"].toString().split(' ', Qt::SkipEmptyParts))
                QVERIFY2(keys.contains(key), (line + " lacks " + key.toStdString()).c_str());
        }
    }
};

QTEST_GUILESS_MAIN(TestPromises)
#include "test_promises.moc"
