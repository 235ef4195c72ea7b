// Exporting the program, and the questions that may come before and after.
#include "app/desktop/main_window.h"
#include "engine/support/text.h"

#include <QMenu>
#include <QMessageBox>
#include <QPushButton>

namespace dg {
namespace {

struct Choice {
    const char* name;
    QString text;
    std::function<void()> run;
};

/// Without blocking. The first choice is the default, and Cancel is added.
void offer(QWidget* window, const QString& text, const QString& details, const std::vector<Choice>& choices) {
    auto* box = new QMessageBox(QMessageBox::Warning, "Delegraph", text, QMessageBox::Cancel, window);
    box->setTextFormat(Qt::PlainText);
    box->setInformativeText(details.toHtmlEscaped().prepend("<p>"));
    box->setAttribute(Qt::WA_DeleteOnClose);
    for (const Choice& choice : choices) {
        QPushButton* button = box->addButton(choice.text, QMessageBox::AcceptRole);
        button->setObjectName(choice.name);
        if (&choice == choices.data()) box->setDefaultButton(button);
        QObject::connect(button, &QPushButton::clicked, window, choice.run);
    }
    box->open();
}

} // namespace

QAction* MainWindow::addExportActions(QMenu* menu) {
    QAction* exportFiles = addCommand(menu, "export", tr("&Export…"), tr("Ctrl+E"), Needs::Compilation, [this] {
        afterOfferingSamples([this] {
            ask(tr("Export to a folder"), QFileDialog::Directory, {},
                [this](const Path& folder) { m_document.writer().exportTo(folder); });
        });
    });
    QAction* assemble =
        addCommand(menu, "assemble", tr("&Assemble the .pte from Converted Files…"), {}, Needs::Compilation, [this] {
            afterOfferingSamples([this] {
                ask(tr("The folder of the export and its converted files"), QFileDialog::Directory, {},
                    [this](const Path& folder) { m_document.writer().exportTo(folder, {.converted = folder}); });
            });
        });
    connect(&m_document, &Document::compilationChanged, assemble, [this, assemble] {
        const CompilationPtr& compilation = m_document.compilation();
        assemble->setVisible(compilation && !compilation->flow.delegation.convertedSuffix.empty());
    });
    QAction* eachMethod = addCommand(menu, "exportEachMethod", tr("Export All Met&hods…"), {}, Needs::Model, [this] {
        ask(tr("Export to a folder"), QFileDialog::Directory, {},
            [this](const Path& folder) { m_document.writer().exportEachMethod(folder); });
    });
    eachMethod->setVisible(false);
    connect(&m_document, &Document::compilationChanged, eachMethod, [this, eachMethod] {
        const ModelPtr& model = m_document.model();
        eachMethod->setVisible(model && !model->isArtifact && m_document.session()->module().methods().size() > 1);
    });
    connect(&m_document.writer(), &FileWriter::exportRefused, this, &MainWindow::offerCures);
    return exportFiles;
}

void MainWindow::afterOfferingSamples(const std::function<void()>& proceed) {
    if (!lacksSamples(*m_document.compilation())) return proceed();
    const auto useExample = [this, proceed] {
        m_document.calibrateOnExample();
        proceed();
    };
    offer(this, tr("A quantized export needs samples."),
          tr("Its scales are chosen from them. From one example input, they are seldom right for real data."),
          {{"samplesFromFolder", tr("Choose a F&older…"),
            [this] { choosePath(&Recipe::calibration, /*isFolder=*/true); }},
           {"samplesFromFile", tr("Choose a &File…"), [this] { choosePath(&Recipe::calibration, /*isFolder=*/false); }},
           {"useExample", tr("Use the &Example Input"), useExample}});
}

void MainWindow::offerCures(const Path& folder, ExportSettings settings, const Answer& right) {
    settings.acceptsLoss = true;
    std::vector<Choice> choices;
    if (m_document.compilation() && m_document.compilation()->step(StepKind::Annotate))
        choices.push_back({"findCures", tr("Find &Cures"), [this] { m_document.runs().findSensitiveLayers(); }});
    choices.push_back({"showLayers", tr("Show the &Layers"), [this, right] {
                           if (!right.node.empty()) m_document.browser().select({right.node, right.origin});
                           m_document.runs().simulate({});
                       }});
    choices.push_back(
        {"acceptLoss", tr("Export &Anyway"), [=, this] { m_document.writer().exportTo(folder, settings); }});
    offer(this, tr("The program is not right, so it was not exported."), qt(printable(right.message)), choices);
}

void MainWindow::closeOnceWritten() {
    m_document.announce(Message::Kind::Note, tr("The window closes once the files are written."));
    m_closing = std::make_unique<QObject>();
    connect(&m_document, &Document::announced, m_closing.get(), [this](const Message& message) {
        if (m_closing && message.kind == Message::Kind::Error) m_closing.release()->deleteLater();
    });
    connect(&m_document, &Document::progressed, m_closing.get(), [this] {
        if (!m_closing || m_document.writer().isWriting()) return;
        m_closing.release()->deleteLater();
        close();
    });
}

} // namespace dg
