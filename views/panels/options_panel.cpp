#include "views/panels/options_panel.h"

#include "engine/support/text.h"
#include "views/panels/labels.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>
#include <QVBoxLayout>

namespace dg {

OptionsPanel::OptionsPanel(Document& document) : m_document(document) {
    setWidgetResizable(true);
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    connect(&document, &Document::recipeChanged, this, &OptionsPanel::refresh);
}

void OptionsPanel::refresh() {
    const auto target = attempt([&] { return findTarget(m_document.recipe().target); });
    if (target && (target->name != m_target || m_document.model() != m_model)) {
        m_target = target->name;
        m_model = m_document.model();
        auto* page = new QWidget;
        auto* layout = new QVBoxLayout(page);
        layout->setSpacing(3);
        if (m_model)
            for (const std::string& input : m_model->dynamicInputs) addShape(input, *layout);
        layout->addWidget(titleLabel(qt(target->title)));
        for (const OptionDef& option : target->options) addOption(option, *layout);
        layout->addSpacing(12);
        layout->addWidget(makeOverrides(), 1);
        setWidget(page);
    }
    emit valuesChanged();
}

std::string OptionsPanel::valueOf(const OptionDef& option) const {
    const OptionValues& given = m_document.recipe().options;
    if (!given.contains(option.key)) return option.fallback();
    return attempt([&] { return Options({option}, {*given.find(option.key)}).text(option.key); }).value_or("");
}

void OptionsPanel::choose(const OptionDef& option, const std::string& value) {
    Recipe recipe = m_document.recipe();
    if (value == option.fallback()) recipe.options.erase(option.key);
    else recipe.options[option.key] = value;
    m_document.setRecipe(recipe, tr("Set %1").arg(qt(option.key)));
}

void OptionsPanel::addOption(const OptionDef& option, QVBoxLayout& layout) {
    QWidget* editor = nullptr;
    layout.addSpacing(10);
    if (!option.isFlag()) layout.addWidget(new QLabel(qt(option.label)));
    if (option.isFlag()) {
        auto* box = new QCheckBox(qt(option.label));
        connect(this, &OptionsPanel::valuesChanged, box, [=, this] { box->setChecked(valueOf(option) == "true"); });
        connect(box, &QCheckBox::clicked, this, [=, this](bool on) { choose(option, on ? "true" : "false"); });
        editor = box;
    } else if (option.choices.empty()) {
        auto* line = new QLineEdit;
        connect(this, &OptionsPanel::valuesChanged, line, [=, this] { line->setText(qt(valueOf(option))); });
        connect(line, &QLineEdit::editingFinished, this, [=, this] { choose(option, line->text().toStdString()); });
        editor = line;
    } else {
        auto* list = new QComboBox;
        for (const std::string& choice : option.choices) list->addItem(qt(choice));
        connect(this, &OptionsPanel::valuesChanged, list, [=, this] { list->setCurrentText(qt(valueOf(option))); });
        list->setEditable(option.takesOthers);
        connect(list, &QComboBox::activated, this,
                [=, this](int index) { choose(option, list->itemText(index).toStdString()); });
        editor = list;
    }
    editor->setObjectName(qt("option:" + option.key));
    editor->setAccessibleName(qt(option.label));
    editor->setToolTip(qt(fmt::format("--set {}=…", option.key)));
    editor->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    layout.addWidget(editor);
    layout.addWidget(helpLabel(qt(option.help)));
}

void OptionsPanel::addShape(const std::string& input, QVBoxLayout& layout) {
    auto* line = new QLineEdit;
    line->setObjectName(qt("shape:" + input));
    line->setAccessibleName(tr("Shape of %1").arg(qt(printable(input))));
    line->setPlaceholderText(qt(shapeLabel(m_model->graph->find(input)->type().shape)));
    connect(this, &OptionsPanel::valuesChanged, line, [=, this] {
        const InputShapes& shapes = m_document.recipe().shapes;
        line->setText(shapes.contains(input) ? qt(shapeLabel(shapes.at(input))) : QString());
    });
    connect(line, &QLineEdit::editingFinished, this, [=, this] {
        Recipe recipe = m_document.recipe();
        recipe.shapes.erase(input);
        if (!line->text().isEmpty()) {
            const auto shape = attempt([&] { return parseShape(line->text().toStdString()); });
            if (!shape) return m_document.announce(shape.error());
            recipe.shapes[input] = *shape;
        }
        m_document.setRecipe(recipe, tr("Change a shape"));
    });
    layout.addWidget(titleLabel(line->accessibleName()));
    layout.addWidget(line);
    layout.addSpacing(12);
}

QWidget* OptionsPanel::makeOverrides() {
    auto* list = new QListWidget;
    auto* remove = new QPushButton(tr("Remove"));
    list->setObjectName("overrides");
    list->setAccessibleName(tr("Overrides"));
    list->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    list->setMinimumHeight(4 * fontMetrics().lineSpacing());
    remove->setEnabled(false);
    connect(this, &OptionsPanel::valuesChanged, list, [this, list] {
        list->clear();
        for (const Override& entry : overridesOf(m_document.recipe())) list->addItem(qt(printable(entry.text)));
    });
    connect(list, &QListWidget::currentRowChanged, remove, [remove](int row) { remove->setEnabled(row >= 0); });
    connect(remove, &QPushButton::clicked, this, [this, list] {
        Recipe recipe = m_document.recipe();
        const Override entry = overridesOf(recipe).at(list->currentRow());
        std::erase(recipe.*entry.list, entry.item);
        m_document.setRecipe(recipe, tr("Remove an Override"));
    });

    auto* section = new QWidget;
    auto* layout = new QVBoxLayout(section);
    layout->setContentsMargins({});
    layout->addWidget(titleLabel(tr("Overrides")));
    layout->addWidget(list);
    layout->addWidget(remove, 0, Qt::AlignRight);
    return section;
}

} // namespace dg
