// The source tree keeps to docs/architecture.md.
#include "tests/support.h"

#include <QDirIterator>
#include <QRegularExpression>

using namespace dg;
using namespace dg::test;

class TestStructure : public QObject {
    Q_OBJECT

    static QString textOf(const QString& file) {
        return QString::fromStdString(std::string(asText(readFile(sourceFolder() / file.toStdString()))));
    }

    static QStringList sourcesIn(const QStringList& folders) {
        const QDir root(sourceFolder().c_str());
        QStringList files;
        for (const QString& folder : folders)
            for (QDirIterator each(root.filePath(folder), {"*.h", "*.cpp"}, QDir::Files, QDirIterator::Subdirectories);
                 each.hasNext();)
                files << root.relativeFilePath(each.next());
        return files;
    }

    static QStringList captured(const QString& pattern, const QString& text) {
        QStringList found;
        for (const auto& match : QRegularExpression(pattern, QRegularExpression::MultilineOption).globalMatch(text))
            found << match.captured(1);
        return found;
    }

    static QStringList includesOf(const QString& file) { return captured(R"re(^#include "(.*)")re", textOf(file)); }

private slots:
    /// An order that holds rules out any circle.
    void eachFolderUsesOnlyThoseAboveIt() {
        const QStringList order = captured(R"(^\| `((?:engine|views|app)[\w/]*)` \|)", textOf("docs/architecture.md"));
        const auto rankOf = [&](const QString& file) {
            return std::ranges::find_if(order, [&](const QString& folder) { return file.startsWith(folder + "/"); }) -
                   order.begin();
        };
        for (const QString& file : sourcesIn({"engine", "views", "app"})) {
            QVERIFY2(rankOf(file) < order.size(), qPrintable("docs/architecture.md lacks the folder of " + file));
            for (const QString& included : includesOf(file))
                QVERIFY2(rankOf(included) <= rankOf(file), qPrintable(file + " includes " + included));
        }
    }

    void noTwoSubfoldersUseEachOther() {
        std::map<QString, std::set<QString>> uses;
        const auto isSubfolder = [](const QString& file) { return file.count('/') > 2; };
        for (const QString& file : sourcesIn({"engine"}).filter(QRegularExpression("(/.*){3}")))
            for (const QString& included : includesOf(file))
                if (isSubfolder(included) && QFileInfo(included).path() != QFileInfo(file).path())
                    uses[QFileInfo(file).path()].insert(QFileInfo(included).path());
        // Folders that use none of those that are left go, until only circles would remain.
        const auto isLeaf = [&](const auto& entry) {
            return std::ranges::none_of(entry.second, [&](const QString& used) { return uses.contains(used); });
        };
        QVERIFY(!uses.empty());
        while (std::erase_if(uses, isLeaf) > 0) {}
        QVERIFY2(uses.empty(), uses.empty() ? "" : qPrintable(uses.begin()->first));
    }

    /// Any function of the engine that takes a job is a computation.
    void onlyTheSessionStartsComputations() {
        QStringList computations{"openModule", "blockersOf", "deploymentOf", "summarize",
                                 "diagramOf",  "diagramAt",  "toText"};
        for (const QString& file : sourcesIn({"engine"}).filter(QRegularExpression(R"(^engine/(?!session/).*\.h$)")))
            computations << captured(R"(^\w[^(;\n]* (\w+)\([^;{)]*(?:\{\}[^;{)]*)*const Job&)", textOf(file));
        QVERIFY(computations.contains("compile") && computations.contains("exportArtifacts"));

        // A call that starts an expression, and is no member's.
        const QString call =
            QString(R"((?:[=(,{?!*]|return|^) *(?:dg::|layout::)?((?:%1)\([^)]))").arg(computations.join('|'));
        for (const QString& file : sourcesIn({"views", "app", "engine/api"}).filter(".cpp")) {
            const QString text = textOf(file);
            for (const QString& found : captured(call, text)) {
                const QString name = found.section('(', 0, 0);
                const bool isOwn = text.contains(QRegularExpression(QString(R"(^\S.* (\w+::)?%1\()").arg(name),
                                                                    QRegularExpression::MultilineOption));
                QVERIFY2(isOwn, qPrintable(file + " calls " + name));
            }
        }
    }

    void eachHeaderSaysWhatItIsFor() {
        for (const QString& file : sourcesIn({"engine", "views", "app"}).filter(QRegularExpression(R"(\.h$)")))
            QVERIFY2(textOf(file).section("\nnamespace ", 0, 0).contains("\n//"), qPrintable(file));
    }
};

QTEST_GUILESS_MAIN(TestStructure)
#include "test_structure.moc"
