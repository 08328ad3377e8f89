# Spam, pages with too little text, and responses that are not pages. `repeat` repeats the text.
- url: https://deals.example.com/watches
  title: Cheap watches
  repeat: 14
  text: "Buy cheap watches online, best cheap watches, cheap watches for sale with free shipping. "
- url: https://win.example.net/prize
  title: You are a winner
  repeat: 12
  text: |
    Congratulations, you have been chosen to receive the prize of the day!
    Click here now and claim it before the offer ends.
- url: https://social.example.com/tags
  title: Trending
  text: >
    #travel #sunset #beach #love #happy #summer #food #style #photo #nature #fitness #friends
    #art #music #smile #family #fun #life #beauty #fashion #dog #cat #coffee #weekend #goals #sky
    #ocean #city #night #party #design #home #garden #books #movies #games #cars #bikes #snow #rain
    follow us and share the best of the day with all of your friends #follow #like #share #repost
- url: https://teasers.example.net/latest
  title: Latest stories
  text: |
    You will never believe what this farmer found under the floor of his old barn...
    Ten things that nobody tells you before you move to a small town by the sea...
    She opened the parcel and could not understand why it was so heavy, until...
    Doctors are puzzled by the simple habit that has taken over the country...
    The real reason that hotels put a strip of cloth across the end of the bed...
    What happened next left the whole street talking for the rest of the week...
- url: https://theme.example.com/demo
  title: Your headline here
  text: |
    Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor incididunt ut labore et dolore magna aliqua.
    Ut enim ad minim veniam, quis nostrud exercitation ullamco laboris nisi ut aliquip ex ea commodo consequat.
    Duis aute irure dolor in reprehenderit in voluptate velit esse cillum dolore eu fugiat nulla pariatur.
- url: https://parts.example.com/stock
  title: Stock list
  text: |
    4471-02 | 12 x 40 | 0.35 | 1200 | 4471-03 | 12 x 50 | 0.41 | 860 | 4471-04 | 12 x 60 | 0.48 | 75
    5120-11 | 16 x 45 | 0.92 | 310 | 5120-12 | 16 x 55 | 1.04 | 95 | 5120-13 | 16 x 70 | 1.22 | 440
    6033-07 | 20 x 80 | 2.15 | 58 | 6033-08 | 20 x 90 | 2.37 | 0 | 6033-09 | 20 x 110 | 2.80 | 126
- url: https://seo.example.net/plumber
  title: Plumber near me
  text: >
    plumber emergency boiler drain leak repair cheap local fast heating radiator tap toilet shower
    sink pipe burst blocked gas engineer quote price cost hourly rate weekend night north south east
    west central bathroom kitchen install replace service certified trusted rated reviews discount
    coupon voucher tank pump valve cylinder sewer gutter jetting camera survey landlord certificate
- url: https://app.example.com/broken-template
  title: Loading
  text: |
    {{ header.title }} {{ user.name || "guest" }} {% for item in cart %} {{ item.price * item.count }} {% endfor %}
    function(){var a=window.q||[];for(var i=0;i<a.length;i++){a[i].call(this,{id:i,ok:!0})};return a}();
    .nav{margin:0;padding:0} .nav>li{float:left} #top{z-index:99} @media(max-width:600px){.nav{display:none}}
- url: https://loud.example.com/sale
  title: CLOSING DOWN
  repeat: 5
  text: |
    EVERYTHING MUST GO!!! SOFAS BEDS TABLES CHAIRS!!! UP TO 90% OFF!!! $$$ CALL NOW $$$
- url: https://kredit.example.net/sofort
  language: de
  title: Kredit sofort
  repeat: 12
  text: "Günstiger Kredit ohne Prüfung, jetzt Kredit beantragen und sofort Geld auf das Konto. "
- url: https://youhui.example.net/quan
  language: zh
  title: 优惠券
  repeat: 20
  text: 免费领取优惠券，全网最低价，马上点击注册。
- url: https://prestamos.example.com/ya
  language: es
  title: Dinero rápido
  repeat: 10
  text: |
    Consigue dinero rápido y sin papeles con el mejor préstamo de la red.
- {url: "https://shop.example.com/cart", title: Your basket, text: Your basket is empty.}
- {url: "https://shop.example.org/cart", title: Your basket, text: Your basket is empty.}
- {url: "https://forum.example.org/login", title: Sign in, text: You must sign in to read this thread.}
- {url: "https://new.example.net/", title: Coming soon, text: Our new site is under construction. Please come back later.}
- {url: "https://maps.example.com/", title: Maps, text: Please enable JavaScript in your browser to use this site.}
- {url: "https://photos.example.org/412", title: Photo 412, text: "The harbour at dusk, seen from the old wall."}
- {url: "https://boutique.example.com/recherche", language: fr, title: Recherche, text: Aucun résultat ne correspond à votre recherche.}
- {url: "https://kitchen.example.com/old-recipe", status: 404, title: Not found, text: That page does not exist.}
- {url: "https://garden.example.net/index.php", status: 301, title: Moved, text: The page has moved.}
- {url: "https://coast.example.org/pixel.gif", type: image/gif, base64: R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7}
- {url: "https://blank.example.com/", type: text/html, html: "<html><body><script>start()</script></body></html>"}
