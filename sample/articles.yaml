# Pages worth keeping. A line is a paragraph. `language` picks the menu and footer.
- url: https://kitchen.example.com/sourdough
  title: Why sourdough rises slowly
  text: |
    A sourdough starter is a small colony of wild yeast and bacteria that lives on flour and water. The yeast makes the gas that lifts a loaf, while the bacteria produce the acids that give it flavour and help it to keep. Both work far more slowly than the dried yeast sold in packets.
    Temperature sets the pace. In a warm kitchen the dough may double in four hours, but in a cold one it can take all night. Many bakers use this on purpose, shaping their bread in the evening and leaving it in the refrigerator until breakfast.
    To tell whether it is ready, press the surface with a floured finger. If the dent springs back at once, wait a little longer. If it fills slowly and leaves a faint mark, heat the oven and bake under a lid for the first twenty minutes.
- url: https://coast.example.org/guides/tides
  title: Two tides a day
  text: |
    Most shores see the water rise and fall twice in a little over a day. The Moon pulls hardest on the side of the Earth that faces it and least on the far side, so the oceans are stretched into two broad bulges. As the planet turns, each harbour passes through both of them.
    The Sun has the same effect at about half the strength. When the three bodies line up, at new and full moon, the range is greatest and sailors speak of spring tides. A week later the forces partly cancel, and the sea hardly seems to move.
    Local geography matters even more. A bay shaped like a funnel can raise the flood by ten metres, whereas an enclosed basin may notice only a few centimetres. Anyone who plans to walk across the sands should read the printed table first.
- url: https://garden.example.net/compost
  title: Making compost without the smell
  text: |
    A compost heap needs air, moisture and a mixture of soft and woody material. Grass cuttings and vegetable peel supply nitrogen, and dry leaves, straw and torn cardboard supply carbon. When there is too much of the first kind, the pile collapses into a wet mass that smells of ammonia.
    Build it in thin layers on bare soil, so that worms can find their way in. The contents should feel like a sponge that has been wrung out. Turning everything with a fork once a month brings oxygen to the middle, where the temperature can pass sixty degrees and kill the seeds of weeds.
    After six months to a year the result is dark, crumbly and smells of a forest floor. Spread it around shrubs in autumn, or sieve it and mix it with sand to fill pots in spring.
- url: https://workshop.example.com/bicycle/puncture
  title: Mending a puncture by the road
  text: |
    Take the wheel off and push the edge of the tyre towards the centre of the rim, all the way round. That gives enough slack to slip a lever underneath and lift one side free. Pull out the inner tube, pump a little air into it, and pass it by your cheek until you feel the leak.
    Roughen the rubber around the hole, spread a thin coat of glue, and let it dry before you press the patch on. Impatience at this step is the usual reason that a repair fails.
    Meanwhile, look for the cause. A thorn or a sliver of glass often stays in the tread, ready to do the same damage again. Two small slits side by side mean that the pressure was too low when you hit a kerb. Refit the tyre with your thumbs, and ride on.
- url: https://history.example.org/printing
  title: How movable type changed reading
  text: |
    Before the printing press, a long book took a scribe several months to copy, and no two copies were quite alike. Casting single letters in metal allowed a workshop to set a page, print hundreds of sheets from it, and then use the same pieces for the next one.
    Prices fell quickly, but uniformity had the deeper effect. Scholars in distant cities could now refer to the same line on the same page, which made indexes and lists of corrections worth the trouble. Spelling slowly settled as printers chose between the forms of different regions.
    Much of the early trade was humble work such as calendars, school grammars and official notices. These paid the wages while grander volumes waited for buyers. Within fifty years, presses were running in more than two hundred European towns, and had produced millions of books.
- url: https://nature.example.org/bees/winter
  title: What honey bees do in winter
  text: |
    Honey bees do not hibernate. When the air turns cold, the workers gather around their queen in a tight ball and shiver their flight muscles to make heat. Those on the outside form a living blanket, and they change places with the warmer insects from time to time.
    The fuel for all this is the honey that was stored in summer. A colony may eat fifteen kilograms before the first willows flower, moving gradually upwards through the comb as it goes. Starvation and damp kill more hives than frost does.
    A careful keeper therefore leaves the lid closed and judges the remaining food by lifting one side of the box. On a mild afternoon in February, a few foragers returning with yellow pollen on their legs are the best sign that new young are being raised inside.
- url: https://code.example.dev/notes/binary-search
  title: Binary search, and how it goes wrong
  text: |
    To find a value in a sorted list, compare it with the item in the middle and throw away the half that cannot contain it. Twenty such steps are enough for a million entries, and thirty for a billion. The idea is so simple that programmers are often surprised when their first attempt loops for ever.
    The trouble nearly always lies at the boundaries. Decide whether the upper limit is inside the range or just beyond it, write that down, and make sure that every branch keeps the promise. Each pass must also shrink the interval by at least one position.
    Good tests include an empty list, a single element, repeated values, and targets smaller or larger than everything present. Better still, compare the answers with those of a plain scan on thousands of random inputs, or use the version in your standard library.
- url: https://library.example.org/repair-cafe
  title: The repair café returns to the library
  text: |
    Volunteers will be back in the reading room on the first Saturday of each month, with sewing machines, soldering irons and a large pot of tea. Last year they looked at four hundred broken things and sent about two thirds of them home in working order. Lamps, trousers and toasters were the most common patients.
    There is no charge, although visitors pay for any spare parts and are asked to stay and watch. The aim is that people leave knowing how to do the job themselves next time. For reasons of safety, microwave ovens and anything that burns petrol cannot be accepted.
    Places fill up quickly in the morning. To book one, write to repairs@example.org or call (202) 555-0142 during opening hours. New helpers are welcome too, especially those who understand clocks or can sharpen garden tools.
- url: https://sky.example.net/first-telescope
  title: A first night with a telescope
  text: |
    Set the instrument outside an hour before you mean to use it, because a warm mirror stirs the air and blurs every image. Your eyes need time as well. After twenty minutes away from screens and porch lights, they will show you several times as many stars as they did at first.
    Begin with the lowest magnification, which gives the widest and brightest view. The rings of Saturn and the four large moons of Jupiter are easy even from a city balcony. Galaxies are another matter, and appear as grey smudges that look nothing like the photographs.
    One old trick is to gaze slightly to the side of a faint object, since the edge of the retina is more sensitive than its centre. Keep a notebook and make rough sketches. Drawing forces you to look for longer, and detail arrives with patience.
- url: https://build.example.com/bridges/expansion
  title: Why bridges have gaps in them
  text: |
    Steel and concrete grow when they are heated. The change is tiny, about a hundredth of a millimetre per metre for each degree, but a long span adds it up. Between a winter night and a summer afternoon, a deck one kilometre in length can gain half a metre.
    If both ends were held fast, that movement would crack the supports or buckle the road. Engineers therefore rest the structure on bearings that slide, and cover the openings with interlocking metal fingers. These cause the familiar thump under the wheels of a car.
    Joints are also the part that wears out first, as grit jams them and salty water drips through to the beams below. For that reason many short modern crossings have none at all, and rely on flexible foundations that lean gently with the seasons.
- url: https://music.example.org/practice
  title: Practising less and learning more
  text: |
    Playing a piece from start to finish feels like work, yet it mostly rehearses the parts that you already know. Progress comes from finding the two bars where things fall apart and giving them your whole attention. Slow them down until a mistake is almost impossible, and only then raise the speed.
    Short sessions spread over the week beat a single long one on Sunday. The brain strengthens new movements during sleep, which is why a passage that defeated you at night often seems easier the following morning.
    It also helps to record yourself. While performing, you hear what you intended, whereas the microphone hears what happened. Listen once for rhythm and once for tone, choose a single thing to improve, and finish with something you enjoy so that you will want to come back tomorrow.
- url: https://walks.example.net/map-and-compass
  title: Reading the hills from a map
  text: |
    Contour lines join places of equal height. Where they crowd together the slope is steep, and where they bend into a sharp point aimed uphill there is usually a stream. With some practice, the brown curves turn into ridges and hollows as clearly as a model would.
    Before leaving, divide the route into stages that each end at something unmistakable, such as a wall or a lake. Allow an hour for every five kilometres, plus ten minutes for each hundred metres of ascent. Groups and heavy packs need more.
    In mist, trust the needle over your sense of direction, but hold it well away from phones and magnetic buckles. Should the ground stop matching what you expected, halt and think instead of hurrying onward. Returning to the last certain spot is nearly always quicker than guessing.
- url: https://wald.example.org/totholz
  language: de
  title: Warum totes Holz im Wald bleibt
  text: |
    Ein umgestürzter Baum sieht für viele Spaziergänger nach Unordnung aus. Tatsächlich beginnt mit seinem Sturz ein zweites Leben, das mehrere Jahrzehnte dauern kann. Zuerst bohren Käfer ihre Gänge unter die Rinde, dann folgen Pilze, die das harte Holz langsam zersetzen und für andere Arten öffnen.
    Spechte finden in den morschen Stämmen reichlich Nahrung und zimmern dort ihre Höhlen. Später ziehen Meisen, Fledermäuse oder Hornissen ein. Außerdem speichert das weiche Material große Mengen Wasser, sodass junge Fichten auf ihm auch trockene Sommer überstehen.
    Deshalb lassen Forstbetriebe heute einen Teil der alten Bäume bewusst stehen oder liegen. Nur an Wegen und Straßen werden brüchige Äste entfernt, damit niemand zu Schaden kommt. Wer genau hinschaut, entdeckt auf einem einzigen Stumpf oft mehr verschiedene Lebewesen als in dem ganzen aufgeräumten Park vor der eigenen Haustür.
- url: https://haushalt.example.com/lueften
  language: de
  charset: iso-8859-1
  title: Richtig lüften im Winter
  text: |
    Beim Kochen, Duschen und Atmen gibt eine Familie täglich mehrere Liter Wasser an die Raumluft ab. Bleibt diese Feuchtigkeit in der Wohnung, schlägt sie sich an den kältesten Stellen nieder. Hinter Schränken und in den Ecken der Außenwände wächst dann nach wenigen Wochen Schimmel.
    Am besten öffnet man zwei gegenüberliegende Fenster für fünf Minuten ganz und dreht währenddessen die Heizung herunter. So wird die Luft vollständig ausgetauscht, ohne dass Möbel und Mauern auskühlen. Ein dauernd gekippter Flügel bringt dagegen wenig und kostet viel Wärme.
    Ob es genügt, zeigt ein einfaches Messgerät aus dem Baumarkt. Werte zwischen vierzig und sechzig Prozent gelten als günstig. Auch bei Regen lohnt sich das Lüften, denn kalte Luft enthält nur wenig Wasserdampf und wird beim Erwärmen im Zimmer deutlich trockener, als sie draußen war.
- url: https://terroir.example.org/marais-salants
  language: fr
  title: Le travail des marais salants
  text: |
    À chaque grande marée, l'eau de mer entre dans un premier bassin où elle dépose sa vase. Elle circule ensuite par une suite de canaux de moins en moins profonds, creusés dans l'argile. Le soleil et le vent la réchauffent peu à peu, jusqu'à ce que le sel commence à cristalliser.
    La récolte ne dure que quelques semaines en été. Le matin, on pousse les gros cristaux gris vers le bord avec un long râteau de bois. Le soir, si le temps est resté sec, une fine pellicule blanche se forme à la surface, et il faut la cueillir sans troubler le fond.
    Un seul orage peut interrompre la saison pendant dix jours. Le reste de l'année est consacré à l'entretien des digues, tandis que des milliers d'oiseaux migrateurs viennent se nourrir dans ces eaux calmes.
- url: https://voyage.example.net/train-de-nuit
  language: fr
  title: Bien dormir dans un train de nuit
  text: |
    Partir après le dîner et se réveiller au pied des montagnes permet de gagner une journée entière de vacances. Encore faut-il réussir à fermer l'œil. Les habitués choisissent un compartiment au milieu de la voiture, loin des roues et des portes, parce que les secousses y sont plus douces.
    La couchette du haut offre davantage de place pour les bagages, mais il y fait souvent chaud. Celle du bas convient mieux aux enfants et aux personnes qui descendent tôt. Dans tous les cas, mieux vaut préparer un petit sac avec une gourde, un masque et des bouchons d'oreilles.
    Il ne faut pas s'inquiéter si le convoi reste longtemps immobile en pleine campagne. L'horaire prévoit ces arrêts, qui laissent passer les marchandises et évitent aux voyageurs d'arriver à destination avant l'ouverture du premier café.
- url: https://campo.example.org/olivos
  language: es
  title: De la aceituna al aceite
  text: |
    La cosecha empieza en otoño, cuando el fruto pasa del verde al morado. Las aceitunas tempranas dan menos aceite, pero su sabor es más intenso y se conserva durante más tiempo. Los agricultores extienden redes bajo los árboles y sacuden las ramas con varas o con máquinas.
    Conviene llegar al molino ese mismo día, porque la fruta amontonada se calienta y fermenta. Allí se lava, se tritura con el hueso y se bate despacio hasta que las gotas pequeñas se unen. Una centrifugadora separa después el líquido del agua y de la pulpa.
    Hacen falta unos cinco kilos para llenar una botella de un litro. A diferencia del vino, el producto no mejora con los años, así que lo mejor es guardarlo en un lugar fresco, lejos de la luz, y gastarlo antes de la siguiente campaña.
- url: https://ciudad.example.com/patios
  language: es
  title: Cómo refresca un patio
  text: |
    Mucho antes del aire acondicionado, las casas del sur ya sabían defenderse del verano. Sus habitaciones se abren a un patio estrecho y alto, donde el sol apenas toca el suelo. Durante la noche el aire frío baja y se queda en el fondo, como el agua en un pozo.
    Los muros gruesos tardan muchas horas en calentarse, y la cal blanca refleja buena parte de la radiación. Una fuente y unas cuantas macetas completan el sistema, ya que la evaporación roba calor al ambiente. Al mediodía se corre un toldo, que vuelve a recogerse al anochecer.
    En los días más duros, la diferencia con la calle puede superar los ocho grados. Por eso algunos arquitectos estudian ahora estas viviendas antiguas, con la intención de construir escuelas y oficinas que necesiten menos electricidad.
- url: https://priroda.example.org/led
  language: ru
  title: Почему озёра не промерзают до дна
  text: |
    Большинство веществ при охлаждении сжимается, но вода ведёт себя иначе. Самой плотной она становится при четырёх градусах тепла, а затем снова начинает расширяться. Поэтому поздней осенью тяжёлые слои опускаются на глубину, а самые холодные остаются наверху и первыми превращаются в лёд.
    Ледяная корка вместе со снегом работает как одеяло. Чем она толще, тем медленнее уходит тепло, и даже в сильные морозы у дна сохраняется почти постоянная температура. Рыбы собираются в ямах, мало двигаются и до весны обходятся очень небольшим количеством пищи.
    Главная опасность для них заключается в нехватке кислорода. В тёмной воде растения перестают его выделять, а гниющие листья продолжают расходовать. На мелких прудах жители окрестных деревень делают проруби и вставляют в них пучки камыша, чтобы свежий воздух поступал вниз в течение всей долгой зимы.
- url: https://waha.example.org/nakhil
  language: ar
  title: النخلة وحياة الواحة
  text: |
    تقوم الحياة في الواحات على شجرة النخيل منذ آلاف السنين. فهي تتحمل الحرارة الشديدة وملوحة التربة، وتمد جذورها بعيدا للوصول إلى المياه الجوفية. وتحت ظلها يزرع الفلاحون أشجار الرمان والتين، ثم يزرعون الخضار والحبوب في الطبقة القريبة من الأرض.
    يبدأ العمل في الربيع حين يصعد المزارع إلى أعلى الجذع لينقل حبوب اللقاح بيده. وخلال الصيف يتغير لون الثمار من الأخضر إلى الأصفر أو الأحمر، ثم تلين وتزداد حلاوتها. وبعد الحصاد يجفف التمر في الشمس حتى يمكن تخزينه طوال العام دون أن يفسد.
    ولا يضيع من هذه الشجرة شيء تقريبا، إذ تصنع السلال من السعف والحبال من الليف وسقوف البيوت من الخشب. أما الماء فيوزع بين البساتين عبر قنوات صغيرة، وفق نظام قديم يحدد لكل أسرة نصيبها من ساعات الليل والنهار، ويحترمه جميع أهل القرية.
- url: https://cha.example.com/lvcha
  language: zh
  charset: gbk
  title: 一杯绿茶是怎样做成的
  text: |
    每年清明前后，山上的茶树开始长出嫩芽。采茶的人天刚亮就出发，只摘最上面的一芽一叶，轻轻放进竹篓里。鲜叶运回村子以后，要先在通风的地方摊放几个小时，让一部分水分慢慢散去，青草的气味也随之变淡。
    接下来的步骤叫作杀青。师傅把叶子倒进烧热的铁锅，用手不停地翻动。高温使叶片里的酶失去作用，所以绿茶能够保持原来的颜色，而不会像红茶那样变深。火候全凭经验，温度太低会留下涩味，太高又容易炒焦。随后还要经过揉捻和干燥，四斤多鲜叶才能做出一斤成品。
    冲泡的时候不必使用刚烧开的水，八十度左右最为合适。用玻璃杯可以看到芽叶逐渐舒展，缓缓沉到杯底。没有喝完的茶叶应当密封起来，放在阴凉避光的地方，并且远离厨房里的各种调料，因为它很容易吸收周围的味道。
- url: https://kurashi.example.net/miso
  language: ja
  charset: shift_jis
  title: 家で味噌を仕込む
  text: |
    味噌の材料は、大豆と麹と塩の三つだけです。仕込みには雑菌の少ない冬が向いています。まず豆をよく洗って一晩水に浸し、指で簡単につぶれるようになるまで、弱火で三時間ほど煮ます。熱いうちにつぶしたら、人肌に冷めるのを待って、塩と合わせておいた麹を混ぜます。
    次に、全体を団子の形に丸めて、容器の底へ強く押し込みます。すき間に空気が残るとかびの原因になるからです。表面を平らにならして布をかぶせ、重しをのせて、日の当たらない涼しい場所に置きます。
    あとは季節が仕事をしてくれます。気温が上がるにつれて発酵が進み、夏を越すころには色が濃くなって、よい香りがしてきます。同じ分量で作っても、家ごとに少しずつ違う味になるのが面白いところです。好みの具合になったら冷蔵庫に移し、毎朝の汁物や野菜の炒め物に使いましょう。
- url: https://na.example.org/khao
  language: th
  title: หนึ่งปีในนาข้าว
  text: |
    เมื่อฝนแรกของปีมาถึง ชาวนาจะเริ่มไถดินและซ่อมคันนาเพื่อเก็บน้ำไว้ใช้ เมล็ดพันธุ์ที่คัดไว้จากฤดูก่อนถูกนำมาแช่น้ำจนงอก แล้วหว่านลงในแปลงเล็กใกล้บ้าน ประมาณหนึ่งเดือนต่อมา ต้นกล้าก็แข็งแรงพอที่จะย้ายไปปักดำในผืนนาใหญ่
    ระหว่างที่ข้าวกำลังเติบโต ต้องคอยดูแลระดับน้ำไม่ให้มากหรือน้อยเกินไป ในนายังมีปลา ปู และกบอาศัยอยู่ สัตว์เหล่านี้ช่วยกินแมลงและเป็นอาหารของครอบครัวด้วย บางหมู่บ้านปล่อยเป็ดลงไปกำจัดหอยแทนการใช้สารเคมี ทำให้ประหยัดเงินและรักษาคุณภาพของดิน
    พอลมหนาวพัดมา รวงข้าวจะเปลี่ยนเป็นสีทองและโน้มลงสู่พื้น เพื่อนบ้านมักมาช่วยกันเก็บเกี่ยวทีละแปลงจนเสร็จ จากนั้นจึงตากแดดให้แห้งก่อนนำเข้ายุ้ง ส่วนฟางที่เหลือใช้เลี้ยงวัว เพาะเห็ด หรือคลุมแปลงผักในช่วงหน้าแล้ง
