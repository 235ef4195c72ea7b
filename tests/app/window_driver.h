#pragma once

#include "tests/support.h"
#include "views/look/preferences.h"

#include "app/desktop/main_window.h"
#include "views/panels/result_table.h"
#include "views/panels/result_tabs.h"

#include <QAbstractItemModelTester>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTextBrowser>
#include <QToolButton>
#include <QTreeWidget>

namespace dg::test {

/// Drives the real window with the mouse, the keyboard and its file dialogs.
class WindowDriver {
protected:
    template <class T> T& child(const QString& name = {}) const {
        T* found = m_window->findChild<T*>(name);
        if (!found) reject("the window has no {}", name.toStdString());
        return *found;
    }
    Canvas& canvas() const { return child<Canvas>(); }
    const Diagram& diagram() const { return canvas().scene()->diagram(); }
    std::string label(const char* name) const {
        return child<QLabel>(name).isVisible() ? child<QLabel>(name).text().toStdString() : "";
    }
    std::string inspector() const { return child<QTextBrowser>("inspector").toPlainText().toStdString(); }

    ResultTable& table(const char* name) const { return child<ResultTable>(name); }

    /// The row whose first cell is `text`, or -1.
    int rowNamed(const char* name, const QString& text) const {
        for (int row = 0; row < table(name).rowCount(); ++row)
            if (table(name).text(row, 0) == text) return row;
        return -1;
    }
    QModelIndex firstCell(const char* name, int row = 0) const { return table(name).model()->index(row, 0); }
    void showTable(const char* name) const {
        child<ResultTabs>().showPage(&table(name));
        QCoreApplication::processEvents();
    }
    void tickFirstRow(const char* name) const {
        QVERIFY(table(name).model()->setData(firstCell(name), Qt::Checked, Qt::CheckStateRole));
    }
    bool isFirstRowTicked(const char* name) const {
        return firstCell(name).data(Qt::CheckStateRole).toInt() == Qt::Checked;
    }

    void settle() const {
        QVERIFY(QTest::qWaitFor([this] { return m_window->isSettled(); }, 60000));
        QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    }

    void click(const char* name) const {
        QTest::mouseClick(&child<QAbstractButton>(name), Qt::LeftButton);
        settle();
    }

    void answerDialog(const char* action, const Path& path) const {
        child<QAction>(action).trigger();
        answerOpenDialog(path);
    }

    void answerOpenDialog(const Path& path) const {
        auto& dialog = child<QFileDialog>();
        dialog.findChild<QLineEdit*>("fileNameEdit")->setText(path.c_str());
        static_cast<QDialog&>(dialog).accept();
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        m_window->activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(m_window.get()));
        settle();
    }

    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) const {
        QTest::keyClick(&canvas(), key, modifiers);
        settle();
    }

    int boxNamed(const std::string& name) const { return diagram().boxOf.at(diagram().graph->find(name)->id); }
    QPoint centreOf(const std::string& name) const { return canvas().boxOnScreen(boxNamed(name)).center().toPoint(); }

    void searchFor(const QString& text) const {
        child<QLineEdit>("search").clear();
        QTest::keyClicks(&child<QLineEdit>("search"), text);
        QTest::keyClick(&child<QLineEdit>("search"), Qt::Key_Return);
    }

    void clickStep(const QString& name) const {
        auto& steps = child<QTreeWidget>("steps");
        QTreeWidgetItemIterator each(&steps);
        while (*each && (*each)->data(0, Qt::AccessibleDescriptionRole) != name) ++each;
        QTreeWidgetItem* item = *each;
        if (!item) reject("the window lists no step {}", name.toStdString());
        if (item->isHidden()) {
            child<QToolButton>("showIdleSteps").click();
            return clickStep(name);
        }
        steps.scrollToItem(item);
        QTest::mouseClick(steps.viewport(), Qt::LeftButton, {}, steps.visualItemRect(item).center());
        settle();
        if (diagram().step->name != name.toStdString())
            reject("clicking {} shows {}", name.toStdString(), diagram().step->name);
    }

    std::string titles() const {
        return join(diagram().boxes, "|", [](const Diagram::Box& box) { return box.title; });
    }

    /// How many pixels of the canvas have exactly this colour.
    int pixelsOf(const QColor& colour) const {
        const QImage image = canvas().grab().toImage();
        int count = 0;
        for (int y = 0; y < image.height(); ++y)
            for (int x = 0; x < image.width(); ++x) count += image.pixel(x, y) == colour.rgb();
        return count;
    }

    /// Whatever window there was ends as in a crash.
    void startWindow() {
        QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
        m_window.reset();
        m_window = std::make_unique<MainWindow>();
        for (ResultTable* each : m_window->findChildren<ResultTable*>())
            new QAbstractItemModelTester(&each->rows(), each);
        m_window->show();
        QVERIFY(QTest::qWaitForWindowActive(m_window.get()));
    }

    /// Most tests are about single ops, so by default nothing is folded.
    void startAfresh(bool foldsModules = false) {
        m_window.reset();
        qputenv("XDG_DATA_HOME", m_data.emplace().path().c_str());
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, m_data->path().c_str());
        preferences().setValue("foldModules", foldsModules);
        preferences().setValue("animate", false);
        startWindow();
    }

    std::optional<TemporaryFolder> m_data;
    std::unique_ptr<MainWindow> m_window;
};

} // namespace dg::test
